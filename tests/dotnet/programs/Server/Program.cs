// Prints its loopback address, and serves until its standard input ends. With the argument "https", it uses TLS.
using System.IO.Compression;
using System.Net;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;

var builder = WebApplication.CreateBuilder();
builder.Logging.ClearProviders();
using var certificate = args is ["https"] ? SelfSigned() : null;
builder.WebHost.ConfigureKestrel(kestrel => kestrel.Listen(IPAddress.Loopback, 0, endpoint =>
{
    if (certificate != null) endpoint.UseHttps(certificate);
}));
var app = builder.Build();
app.MapGet("/orders/{id}", (int id) => new Order(id, $"customer {id}", [.. Enumerable.Range(id, 10)]));
app.MapGet("/report", Reports.Compressed);
await app.StartAsync();
Console.WriteLine(app.Urls.First());
await Console.In.ReadToEndAsync();
await app.StopAsync();

static X509Certificate2 SelfSigned()
{
    using var key = ECDsa.Create(ECCurve.NamedCurves.nistP256);
    var request = new CertificateRequest("CN=localhost", key, HashAlgorithmName.SHA256);
    return request.CreateSelfSigned(DateTimeOffset.UtcNow.AddDays(-1), DateTimeOffset.UtcNow.AddDays(1));
}

record Order(int Id, string Customer, int[] Items);

static class Reports
{
    public static async Task<IResult> Compressed()
    {
        var packed = new MemoryStream();
        await using (var stream = new GZipStream(packed, CompressionLevel.Fastest))
        {
            await stream.WriteAsync("all is well"u8.ToArray());
        }
        return Results.Bytes(packed.ToArray());
    }
}
