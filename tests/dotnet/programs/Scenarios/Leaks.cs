using System.Diagnostics;
using System.IO.Compression;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Shop;

// Each leak has a size of its own, by which the tests find it.
static class Leaks
{
    static readonly List<GZipStream> Undisposed = [];

    public static void Thumbnails()
    {
        for (int i = 0; i < 100; i++) Marshal.AllocHGlobal(12_345);
    }

    public static async Task AfterAwait()
    {
        await Task.Delay(20);
        for (int i = 0; i < 7; i++) Marshal.AllocHGlobal(54_321);
    }

    // The framework makes the call, on a thread that has no frame of the application.
    public static void WithoutOwnFrame()
    {
        var results = new[] { 70_012 }.Select(Marshal.AllocHGlobal);
        using var enumerator = results.GetEnumerator();
        Task.Run(enumerator.MoveNext).Wait();
    }

    public static void Compress()
    {
        for (int i = 0; i < 20; i++)
        {
            var stream = new GZipStream(Stream.Null, CompressionLevel.Optimal);
            stream.Write(new byte[100]);
            Undisposed.Add(stream);
        }
        CompressAndDispose();
    }

    static void CompressAndDispose()
    {
        using var stream = new GZipStream(Stream.Null, CompressionLevel.Optimal);
        stream.Write(new byte[100]);
    }

    public static void FromEveryKindOfMethod()
    {
        new Cache<string>.Entry().Fill<int>();
        foreach (nint _ in Pages()) { }
        var thread = new Thread(() => Marshal.AllocHGlobal(70_003));
        thread.Start();
        thread.Join();
        Local();
        Größe();
        AfterGarbledName();

        static void Local() => Marshal.AllocHGlobal(70_004);
    }

    static IEnumerable<nint> Pages()
    {
        yield return Marshal.AllocHGlobal(70_002);
    }

    static void Größe() => Marshal.AllocHGlobal(70_005);

    static void AfterGarbledName() => Marshal.AllocHGlobal(70_007);

    // Optimised at once, and so small that it sets up no frame pointer.
    [MethodImpl(MethodImplOptions.AggressiveOptimization | MethodImplOptions.NoInlining)]
    static nint Frameless() => Framed() + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static nint Framed() => Marshal.AllocHGlobal(70_008);

    // The loop is replaced by optimised code while it runs.
    static long LongLoop()
    {
        long sum = 0;
        for (int i = 0; i < 3_000_000; i++) sum += i == 2_999_999 ? Marshal.AllocHGlobal(70_009) : i;
        return sum;
    }

    static void InHandler()
    {
        try
        {
            int.Parse("no number");
        }
        catch (FormatException)
        {
            Marshal.AllocHGlobal(70_010);
        }
    }

    public static void FromEveryKindOfFrame()
    {
        Frameless();
        LongLoop();
        InHandler();
    }

    // Leaks before and after the runtime has compiled Hot again.
    public static void AcrossTiers()
    {
        int first = Hot(leaks: 600);
        while (Hot(leaks: 0) == first) Thread.Sleep(1);
        Hot(leaks: 600);
    }

    // Returns an offset in its own machine code, which differs between tiers.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Hot(int leaks)
    {
        for (int i = 0; i < leaks; i++) Marshal.AllocHGlobal(1_001);
        return new StackFrame().GetNativeOffset();
    }

    [DllImport("libc", EntryPoint = "strdup")]
    static extern nint Duplicate(byte[] text);

    public static void ThroughOwnImport() => Duplicate([.. Enumerable.Repeat((byte)'x', 7_776), 0]);

    [DllImport("libc", EntryPoint = "malloc")]
    static extern nint Allocate(nint size);

    public static void StraightFromLibc() => Allocate(70_006);
}

class Cache<TKey>
{
    public class Entry
    {
        public void Fill<TValue>() => Marshal.AllocHGlobal(70_001);
    }
}
