import java.nio.ByteBuffer;
import java.util.ArrayList;

/** Keeps direct buffers, and prints its pid. */
public class Shop {
  static final ArrayList<ByteBuffer> kept = new ArrayList<>();

  static void stock() {
    kept.add(ByteBuffer.allocateDirect(1234));
  }

  public static void main(String[] arguments) {
    for (int i = 0; i < 10000; i++) stock();
    System.out.println(ProcessHandle.current().pid());
  }
}
