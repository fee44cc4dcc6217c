using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Shop;

// Runs the scenarios named on the command line, in order.
static class Program
{
    static void Main(string[] arguments)
    {
        foreach (string[] words in arguments.Select(argument => argument.Split('=', 2)))
        {
            switch (words[0])
            {
                case "pid":
                    long sum = 0;
                    for (int i = 0; i < 1000; i++) sum += Environment.ProcessId;
                    Console.WriteLine(sum / 1000);
                    break;
                case "leak": Leaks.Thumbnails(); break;
                case "await": Leaks.AfterAwait().Wait(); break;
                case "gzip": Leaks.Compress(); break;
                case "shapes": Leaks.FromEveryKindOfMethod(); break;
                case "frames": Leaks.FromEveryKindOfFrame(); break;
                case "tiers": Leaks.AcrossTiers(); break;
                case "strdup": Leaks.ThroughOwnImport(); break;
                case "direct": Leaks.StraightFromLibc(); break;
                case "hops": Hops.Leak(); break;
                case "crowd": Garbage.OnThreads(int.Parse(words[1])); break;
                case "threads": Garbage.OnShortThreads(int.Parse(words[1])); break;
                case "drop": Dropped.AndCollect(words[1]); break;
                case "spin": Dropped.SpinOnEarlyArray(words[1]); break;
                case "nested": Garbage.MakeNested(); break;
                case "churn": Dropped.Churn(); break;
                case "collect": Dropped.CollectForever(); break;
                case "stale": Stale.WaitWithOthersAddresses(); break;
                case "lines": Lines.FromEveryKindOfCode(); break;
                case "dynamic": Dynamic.ReuseAnAddress(); break;
                case "plugin": Dynamic.CallInContextAndUnload(words[1]); break;
                case "contexts": Dynamic.UseUpAddresses(); break;
                case "indirect": Leaks.WithoutOwnFrame(); break;
                case "load": NativeLibrary.Load(words[1]); break;
                case "deep": Garbage.Descend(150); break;
                case "garbage": Garbage.Make(); break;
                case "create": CreateFile(words[1]); break;
                case "get": Fetch(words[1]); break;
                case "start": Start(words[1].Split(' ')); break;
                case "wait": Console.WriteLine("waiting"); Console.In.ReadLine(); break;
                case "sleep": Thread.Sleep(int.Parse(words[1])); break;
                case "kill": Process.GetCurrentProcess().Kill(); break;
                default: throw new ArgumentException($"no scenario {words[0]}");
            }
        }
    }

    static void Start(string[] command) => Process.Start(command[0], command[1..]).WaitForExit();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void CreateFile(string path) => File.Create(path).Dispose();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Fetch(string address)
    {
        using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false });
        Console.WriteLine(client.GetStringAsync(address).Result);
    }
}
