using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Shop;

// Reaches calloc by jumps that cannot be followed, so the framework's own route to it is the only one known.
static class Hops
{
    [DllImport("hops", EntryPoint = "through_pointer")]
    static extern nint ThroughPointer(nint size);

    // Optimised at once, so the call is made from here and not from a stub.
    [MethodImpl(MethodImplOptions.AggressiveOptimization | MethodImplOptions.NoInlining)]
    public static nint Leak() => ThroughPointer(70_011) + 1;
}
