using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Shop;

// Native memory whose only pointer is in a managed object. Each case has a size of its own.
static class Dropped
{
    class Holder(int bytes)
    {
        public nint Pointer = Marshal.AllocHGlobal(bytes);
    }

    [StructLayout(LayoutKind.Sequential, Pack = 1)]
    struct Packed
    {
        public byte Tag;
        public nint Pointer;
    }

    static readonly List<object> Kept = [];
    static readonly List<object> KeptForAWhile = [];

    // `how` is the kind of the last collection.
    public static void AndCollect(string how)
    {
        HoldEarlyArraysOnWaitingThread();
        OnOwnThread(MakeOldObjects);
        GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        OnOwnThread(Drop);
        long before = LatestFullCollection();
        GC.Collect(2, GCCollectionMode.Forced, blocking: how != "background", compacting: how == "compact");
        while (LatestFullCollection() == before) Thread.Sleep(1);
    }

    // A background collection can begin with a short one of the young objects, which does not count.
    static long LatestFullCollection() =>
        Math.Max(GC.GetGCMemoryInfo(GCKind.FullBlocking).Index, GC.GetGCMemoryInfo(GCKind.Background).Index);

    // Leaves a thread running that keeps the GC moving objects for most of the time.
    public static void CollectForever()
    {
        Kept.Add(Enumerable.Range(0, 100_000).Select(_ => new object[1]).ToArray());
        new Thread(() =>
        {
            for (;; Thread.Sleep(1)) GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        }) { IsBackground = true }.Start();
    }

    // They lie before the dead arrays, and a scan must not take them for space that the thread is still clearing.
    static void HoldEarlyArraysOnWaitingThread()
    {
        var large = new byte[100_000];
        byte[] pinned = GC.AllocateArray<byte>(100, pinned: true);
        new Thread(() => Hold(large, pinned)) { IsBackground = true }.Start();
    }

    // Leaves a thread running with the address of an early large array in a register: in managed code, or in libc's.
    public static void SpinOnEarlyArray(string where)
    {
        var large = new byte[8_000_000];
        new Thread(() => Spin(large, where == "native")) { IsBackground = true }.Start();
    }

    [DllImport("libc", EntryPoint = "pthread_spin_lock")]
    static extern int SpinOn(nint taken, nint unused);

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    static void Spin(byte[] large, bool isNative)
    {
        nint taken = Marshal.AllocHGlobal(4);
        Marshal.WriteInt32(taken, 0);
        if (isNative) SpinOn(taken, Unsafe.As<byte[], nint>(ref large));
        for (int i = 0; ; i++) Volatile.Write(ref large[i & 1023], 1);
    }

    static void Hold(byte[] large, byte[] pinned)
    {
        Thread.Sleep(Timeout.Infinite);
        GC.KeepAlive(large);
        GC.KeepAlive(pinned);
    }

    // Its stack, and so any stale pointer there, is gone afterwards.
    static void OnOwnThread(ThreadStart work)
    {
        var thread = new Thread(work);
        thread.Start();
        thread.Join();
    }

    static void MakeOldObjects()
    {
        var packed = new Packed[100];
        Kept.Add(packed);
        for (int i = 0; i < 100; i++)
        {
            KeptForAWhile.Add(new Holder(50_001));
            Kept.Add(new Holder(50_002));
            Kept.Add(new Holder(60_001));
            packed[i] = new Packed { Tag = 1, Pointer = Marshal.AllocHGlobal(60_002) };
            GC.KeepAlive(new byte[1000]);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Drop()
    {
        KeptForAWhile.Clear();
        // These have been moved, so their old copies still have the pointer.
        for (int i = 0; i < 100; i++) ((Holder)Kept[1 + 2 * i]).Pointer = 0;
        for (int i = 0; i < 100; i++)
        {
            GC.KeepAlive(new Holder(50_003));
            Kept.Add(new Holder(60_003));
        }
        Fill(new nint[50_000], 50_004);
        Kept.Add(Fill(new nint[50_000], 60_004));
        Fill(GC.AllocateArray<nint>(100, pinned: true), 50_005);
        Kept.Add(Fill(GC.AllocateArray<nint>(100, pinned: true), 60_005));
    }

    static nint[] Fill(nint[] array, int bytes)
    {
        for (int i = 0; i < 100; i++) array[^(i + 1)] = Marshal.AllocHGlobal(bytes);
        return array;
    }

    // Leaves threads running that lose nothing, while they keep the GC busy in every generation.
    public static void Churn()
    {
        foreach (int seed in Enumerable.Range(0, 3))
        {
            new Thread(() => ReplaceForever(new Random(seed))) { IsBackground = true }.Start();
        }
        while (GC.CollectionCount(0) < 10) Thread.Sleep(1);
    }

    static void ReplaceForever(Random random)
    {
        var slots = new nint[2000][];
        for (;;)
        {
            int slot = random.Next(slots.Length);
            if (slots[slot] is { } old) Marshal.FreeHGlobal(old[^1]);
            int length = random.Next(200) == 0 ? 20_000 : random.Next(1, 100);
            slots[slot] = GC.AllocateArray<nint>(length, pinned: random.Next(50) == 0);
            slots[slot][^1] = Marshal.AllocHGlobal(601);
            if (random.Next(5000) == 0) GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        }
    }
}
