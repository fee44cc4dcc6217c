using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Shop;

// Each leak's size is 80,000 more than the line that makes it, as the compiler counts.
static class Lines
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Leak([CallerLineNumber] int line = 0) => GC.KeepAlive(Marshal.AllocHGlobal(80_000 + line) == 0);

    public static void FromEveryKindOfCode()
    {
        Leak();
        Overload(1);
        Overload("");
        Leak();
        InLoop(2);
        Optimised();
        Generic<string>();
        Resumed().Wait();
        InHandler();
        Größe();
        注文();
    }

    static void Overload(int _) => Leak();

    static void Overload(string _) => Leak();

    // The step comes after the body in the code, and before it in the source.
    static void InLoop(int count)
    {
        for (int i = 0; i < count; i++, Leak())
        {
            Leak();
        }
    }

    [MethodImpl(MethodImplOptions.AggressiveOptimization | MethodImplOptions.NoInlining)]
    static int Optimised()
    {
        Leak();
        Leak();
        return 1;
    }

    static void Generic<T>() => Leak();

    static async Task Resumed()
    {
        Leak();
        await Task.Yield();
        Leak();
    }

    static void InHandler()
    {
        try
        {
            int.Parse("no number");
        }
        catch (FormatException)
        {
            Leak();
        }
    }

    static void Größe() => Leak();

    static void 注文()
    {
        Leak();
#line 900 "Hops.cs"
        Leak();
#line default
    }
}
