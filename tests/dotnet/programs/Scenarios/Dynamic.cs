using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

namespace Shop;

static class Dynamic
{
    // Runs methods that leak nothing, and once the runtime has freed their code, one of the same shape that leaks.
    public static void ReuseAnAddress()
    {
        // The runtime unmaps a heap of code that has become empty, so this one stays.
        Func<int, int> anchor = Compile("Anchor");
        anchor(0);
        for (int round = 0; round < 3; round++)
        {
            Run("Innocent", bytes: 0);
            for (int i = 0; i < 3; i++)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
        Console.WriteLine("waiting");
        Console.In.ReadLine();
        Run("Guilty", bytes: 70_014);
        GC.KeepAlive(anchor);
    }

    // These two are of one shape, so the second gets the address of the first.
    public static int FirstPlugin() => ~Allocate(70_015);

    public static int OtherPlugin() => ~Allocate(70_016);

    public static void CallInContextAndUnload(string method) => AwaitUnloading(CallInContext(method));

    // The runtime reuses a context's addresses only once it has used up the range that it reserved at its start.
    public static void UseUpAddresses()
    {
        for (int round = 0; round < 40; round++)
        {
            for (int i = 0; i < 1000; i++) new AssemblyLoadContext(null, isCollectible: true).Unload();
            AwaitUnloading(new WeakReference(null));
        }
    }

    // The runtime frees a context's code a few collections after its object.
    static void AwaitUnloading(WeakReference context)
    {
        for (int left = 5; left > 0; left -= context.IsAlive ? 0 : 1)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference CallInContext(string method)
    {
        var context = new AssemblyLoadContext(method, isCollectible: true);
        Type type = context.LoadFromAssemblyPath(typeof(Dynamic).Assembly.Location).GetType(typeof(Dynamic).FullName!)!;
        type.GetMethod(method)!.Invoke(null, null);
        Console.WriteLine("waiting");
        Console.In.ReadLine();
        context.Unload();
        return new WeakReference(context, trackResurrection: true);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Allocate(int bytes)
    {
        nint block = Marshal.AllocHGlobal(bytes);
        if (bytes == 0) Marshal.FreeHGlobal(block);
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Run(string name, int bytes) => Compile(name)(bytes);

    static Func<int, int> Compile(string name)
    {
        var method = new DynamicMethod(name, typeof(int), [typeof(int)], typeof(Dynamic));
        ILGenerator code = method.GetILGenerator();
        code.Emit(OpCodes.Ldarg_0);
        code.Emit(OpCodes.Call, typeof(Dynamic).GetMethod(nameof(Allocate))!);
        code.Emit(OpCodes.Not);
        code.Emit(OpCodes.Ret);
        return method.CreateDelegate<Func<int, int>>();
    }
}
