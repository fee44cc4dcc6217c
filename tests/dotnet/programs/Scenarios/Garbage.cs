using System.Runtime.CompilerServices;

namespace Shop;

// 64 bytes with the object's header.
class Order
{
    public long A = 1, B = 2, C = 3, D = 4, E = 5, F = 6;
}

static class Garbage
{
    static readonly List<byte[]> Kept = [];
    static Order? latest;

    public static void Make()
    {
        KeepBuffers();
        ChurnOrders();
        GC.Collect();
        Console.WriteLine(GC.GetGCMemoryInfo().HeapSizeBytes + latest!.A - 1);
    }

    // Makes 512 MB of orders in all, on threads that start together and end together.
    public static void OnThreads(int count)
    {
        using var barrier = new Barrier(count);
        Thread[] threads = [.. Enumerable.Range(0, count).Select(_ => new Thread(() =>
        {
            barrier.SignalAndWait();
            for (int i = 0; i < 8_000_000 / count; i++) latest = new Order();
            barrier.SignalAndWait();
        }))];
        foreach (Thread thread in threads) thread.Start();
        foreach (Thread thread in threads) thread.Join();
    }

    class Entry;

    // Three nested types of one name.
    public static void MakeNested()
    {
        for (int i = 0; i < 50_000; i++) GC.KeepAlive(new Entry());
        for (int i = 0; i < 50_000; i++) GC.KeepAlive(new Cache<string>.Entry());
        for (int i = 0; i < 5; i++) GC.KeepAlive(new Dictionary<int, Order>(20_000));
    }

    // Each allocates enough for the runtime to send an event.
    public static void OnShortThreads(int count)
    {
        for (int i = 0; i < count; i++)
        {
            var thread = new Thread(() => GC.KeepAlive(new byte[120_000]));
            thread.Start();
            thread.Join();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Descend(int depth)
    {
        if (depth > 0) return Descend(depth - 1) + 1;
        Kept.Add(new byte[7_000_000]);
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void KeepBuffers()
    {
        for (int i = 0; i < 50; i++) Kept.Add(new byte[1_000_000]);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ChurnOrders()
    {
        for (int i = 0; i < 4_000_000; i++) latest = new Order();
    }
}
