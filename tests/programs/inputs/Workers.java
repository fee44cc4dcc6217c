import java.nio.ByteBuffer;
import java.util.stream.IntStream;

/** Compiled code, direct buffers, threads, a caught stack overflow and a child process. */
public class Workers {
  static int recurse(int depth) {
    return recurse(depth + 1) + 1;
  }

  public static void main(String[] arguments) throws Exception {
    System.out.println(IntStream.range(0, 20000).parallel().map(i -> ByteBuffer.allocateDirect(64).capacity()).sum());
    try {
      recurse(0);
    } catch (StackOverflowError error) {
      System.out.println("overflow");
    }
    System.out.println(new ProcessBuilder("echo", "child").inheritIO().start().waitFor());
  }
}
