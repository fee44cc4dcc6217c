using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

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
