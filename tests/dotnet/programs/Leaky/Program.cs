// A service with a leak behind each of nine paths. It prints its pid and its loopback address, and serves until its
// standard input ends. GET /leak/NAME?times=N leaks N times, and GET /hold/NAME?count=N builds one shape of heap.
using System.Net;
using Leaky;

var builder = WebApplication.CreateBuilder();
builder.Logging.ClearProviders();
builder.Services.AddSingleton<Ledger>();
builder.WebHost.ConfigureKestrel(kestrel =>
{
    kestrel.Listen(IPAddress.Loopback, 0);
    kestrel.Listen(IPAddress.Loopback, 0, endpoint => endpoint.UseHttps(Certificates.Own));
});
var app = builder.Build();
app.MapGet("/", () => "ok");
app.MapGet("/total", () => GC.GetTotalMemory(true));
app.MapGet("/collections", () => GC.CollectionCount(2));
app.MapGet("/hold/{name}", Shapes.Build);
app.MapGet("/injected", (Ledger ledger, int count) => ledger.Add(count));
app.MapGet("/leak/{name}", async (string name, int times) =>
{
    for (int round = 0; round < times; round++) await Leaks.Once(name, app.Urls.Last());
});
await app.StartAsync();
Console.WriteLine($"{Environment.ProcessId} {app.Urls.First()}");
await Console.In.ReadToEndAsync();
await app.StopAsync();
