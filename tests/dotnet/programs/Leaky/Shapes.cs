// Each kind of root and of container that the holders of the GC heap tell apart.
using System.Collections.Concurrent;
using System.Collections.Immutable;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

namespace Leaky;

class Item
{
    public byte[] Payload { get; } = new byte[1000];
}

class Link(Link? next)
{
    public readonly Link? Next = next;
}

class Image
{
    public readonly IntPtr Pixels = Marshal.AllocHGlobal(50_000); // image
}

class Ledger
{
    readonly Queue<Item> entries = [];

    public void Add(int count)
    {
        foreach (var item in Shapes.Items(count)) entries.Enqueue(item);
    }
}

class Listener(int bytes)
{
    readonly byte[] inbox = [.. Enumerable.Repeat((byte)1, bytes)];

    public void OnChange() => inbox[0]++;
}

class Stuck
{
    public readonly Item Item = new();

    ~Stuck() => Thread.Sleep(Timeout.Infinite);
}

static class Cache<T>
{
    public static object? Entries;
}

static class Shapes
{
    public static readonly string OwnFile = Path.Combine(AppContext.BaseDirectory, "Leaky.dll");

    static readonly ConcurrentDictionary<int, Item> ById = [];
    static readonly ConditionalWeakTable<object, Item[]> Attached = [];
    static readonly List<Image> Images = [];
    static readonly object Key = new();
    static Item[]? left, right;
    static Link?[]? chains;
    static ImmutableStack<int> undo = [];
    static Action? changed;
    static WeakReference? weak;
    static object? fromPlugin;
    static IntPtr arena;
    [ThreadStatic] static Item[]? scratch;
    static volatile object? latest;

    public static Item[] Items(int count) => [.. Enumerable.Range(0, count).Select(_ => new Item())];

    public static void Build(string name, int count)
    {
        if (name == "dictionary") foreach (var item in Items(count)) ById[ById.Count] = item;
        if (name == "generic") Cache<Order>.Entries = Items(count);
        if (name == "shared") right = [.. left = Items(count)];
        if (name == "attached") Attached.Add(Key, Items(count));
        if (name == "weak") weak = new(Items(count));
        if (name == "handle") GCHandle.Alloc(Items(count));
        if (name == "images") Images.AddRange(Enumerable.Range(0, count).Select(_ => new Image()));
        if (name == "arena") arena = Marshal.AllocHGlobal(count);
        if (name == "threads") StartAndWait(ready => KeepOnThread(count, ready));
        if (name == "finalizers") for (int made = 0; made < count; made++) _ = new Stuck();
        if (name == "unloading") KeepObjectOfUnloadedContext();
        if (name == "stack") for (int made = 0; made < count; made++) undo = undo.Push(made);
        if (name == "handler") changed = new Listener(count).OnChange;
        if (name == "links") BuildChains(count);
        if (name == "churn") for (int started = 0; started < count; started++) StartAndWait(Churn);
    }

    static void StartAndWait(Action<ManualResetEventSlim> work)
    {
        var ready = new ManualResetEventSlim();
        new Thread(() => work(ready)) { IsBackground = true }.Start();
        ready.Wait();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void KeepOnThread(int count, ManualResetEventSlim ready)
    {
        scratch = Items(count);
        var local = Items(2 * count);
        ready.Set();
        Thread.Sleep(Timeout.Infinite);
        GC.KeepAlive(local);
    }

    static void KeepObjectOfUnloadedContext()
    {
        var context = new AssemblyLoadContext("unloading", isCollectible: true);
        fromPlugin = context.LoadFromStream(new MemoryStream(File.ReadAllBytes(OwnFile))).CreateInstance("Leaky.Item");
        context.Unload();
    }

    static void BuildChains(int count)
    {
        chains = new Link?[1000];
        for (int made = 0; made < count; made++) chains[made % 1000] = new Link(chains[made % 1000]);
    }

    static void Churn(ManualResetEventSlim ready)
    {
        ready.Set();
        for (int size = 0; ; size = (size + 97) % 3000) latest = size % 2 == 0 ? new Item() : new object[size];
    }
}
