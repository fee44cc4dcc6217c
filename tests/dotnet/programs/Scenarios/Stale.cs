using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Shop;

record struct Pixel(long Value);

record struct Texel(long Value);

record struct Sample(long Value);

class Host;

// The main thread's stack has numbers that look like references to the objects of others, as its dead words can.
static class Stale
{
    const int Count = 100;
    const int ArrayHeaderBytes = 16;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void WaitWithOthersAddresses()
    {
        var addresses = new List<nint>();
        var ready = new ManualResetEventSlim();
        new Thread(() => Work(addresses, ready)) { IsBackground = true }.Start();
        ready.Wait();
        // Each array's start, and its first element.
        Span<nint> words = stackalloc nint[2 * addresses.Count];
        for (int i = 0; i < words.Length; i++) words[i] = addresses[i / 2] - i % 2 * ArrayHeaderBytes;

        var host = new Host();
        GCHandle.Alloc(host);
        Span<Sample> samples = Samples();
        Console.WriteLine(Environment.ProcessId);
        Console.In.ReadLine();
        samples[0] = new Sample(words[0]);
        GC.KeepAlive(host);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Span<Sample> Samples() => new Sample[1000].AsSpan(500);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Work(List<nint> addresses, ManualResetEventSlim ready)
    {
        GCHandle.Alloc(Immovable<Pixel>(addresses));
        Texel[][] local = Immovable<Texel>(addresses);
        ready.Set();
        Thread.Sleep(Timeout.Infinite);
        GC.KeepAlive(local);
    }

    static T[][] Immovable<T>(List<nint> addresses) where T : struct
    {
        T[][] arrays = [.. Enumerable.Range(0, Count).Select(_ => GC.AllocateArray<T>(500, pinned: true))];
        addresses.AddRange(arrays.Select(array => Marshal.UnsafeAddrOfPinnedArrayElement(array, 0)));
        return arrays;
    }
}
