// Prints its loopback address, and serves until its standard input ends.
using System.IO.Compression;

var builder = WebApplication.CreateBuilder();
builder.Logging.ClearProviders();
builder.WebHost.UseUrls("http://127.0.0.1:0");
var app = builder.Build();
app.MapGet("/orders/{id}", (int id) => new Order(id, $"customer {id}", [.. Enumerable.Range(id, 10)]));
app.MapGet("/report", Reports.Compressed);
await app.StartAsync();
Console.WriteLine(app.Urls.First());
await Console.In.ReadToEndAsync();
await app.StopAsync();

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
