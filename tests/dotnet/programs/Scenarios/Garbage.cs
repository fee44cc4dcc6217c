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
