// The tests find each guilty line by its comment. Where no field is to blame, the method must not be inlined, as it
// could be once it is hot.
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using System.Text.RegularExpressions;
using System.Xml.Serialization;

namespace Leaky;

public class Order
{
    public int Id { get; set; }
    public string Notes { get; set; } = new('x', 500);
}

static class Certificates
{
    public static readonly X509Certificate2 Own = SelfSigned();

    static X509Certificate2 SelfSigned()
    {
        using var key = ECDsa.Create(ECCurve.NamedCurves.nistP256);
        var request = new CertificateRequest("CN=localhost", key, HashAlgorithmName.SHA256);
        return request.CreateSelfSigned(DateTimeOffset.UtcNow.AddDays(-1), DateTimeOffset.UtcNow.AddDays(1));
    }
}

static class Leaks
{
    static readonly List<Func<int, int>> Formulas = [];
    static readonly List<X509Certificate2> Trusted = [];
    static readonly Dictionary<int, Regex> Filters = [];
    static readonly List<AssemblyLoadContext> Plugins = [];
    static readonly List<HttpClient> Clients = [];
    static readonly List<Order> Orders = [];
    static int calls;

    public static async Task Once(string name, string secureAddress)
    {
        calls++;
        if (name == "client") await Fetch(secureAddress);
        if (name == "xml") Serialize();
        if (name == "dynamic") Compile();
        if (name == "certificate") Trust();
        if (name == "regex") Filter();
        if (name == "context") LoadPlugin();
        if (name == "pinned") Pin();
        if (name == "list") Remember();
        if (name == "thread") Watch();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Serialize()
    {
        var overrides = new XmlAttributeOverrides();
        overrides.Add(typeof(Order), new XmlAttributes { XmlRoot = new("purchase") });
        var serializer = new XmlSerializer(typeof(Order), overrides); // xml
        serializer.Serialize(TextWriter.Null, new Order());
    }

    static void Compile()
    {
        var method = new DynamicMethod($"Formula{calls}", typeof(int), [typeof(int)]);
        var code = method.GetILGenerator();
        code.Emit(OpCodes.Ldarg_0);
        code.Emit(OpCodes.Ldc_I4, calls);
        code.Emit(OpCodes.Add);
        code.Emit(OpCodes.Ret);
        Formulas.Add(method.CreateDelegate<Func<int, int>>()); // dynamic
        Formulas[^1](1);
    }

    static void Trust() => Trusted.Add(X509Certificate2.CreateFromPem(Certificates.Own.ExportCertificatePem())); // certificate

    static void Filter()
    {
        Filters[calls] = new Regex($@"^(\w+)-{calls}:(\d+|[a-f]+)$", RegexOptions.Compiled); // regex
        Filters[calls].IsMatch($"order-{calls}:17"); // regex
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void LoadPlugin()
    {
        var context = new AssemblyLoadContext($"plugin {calls}", isCollectible: true); // context
        context.LoadFromStream(new MemoryStream(File.ReadAllBytes(Shapes.OwnFile))).GetTypes(); // context
        Plugins.Add(context);
    }

    static async Task Fetch(string address)
    {
        var handler = new SocketsHttpHandler { UseProxy = false };
        handler.SslOptions.RemoteCertificateValidationCallback = (_, certificate, _, _) => Certificates.Own.Equals(certificate);
        var client = new HttpClient(handler);
        Clients.Add(client);
        await client.GetStringAsync(address); // client
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Pin() => GCHandle.Alloc(new byte[20_000], GCHandleType.Pinned); // pinned

    static void Remember() => Orders.Add(new Order { Id = calls }); // list

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Watch() => new Thread(() => Thread.Sleep(Timeout.Infinite)) { IsBackground = true }.Start(); // thread
}
