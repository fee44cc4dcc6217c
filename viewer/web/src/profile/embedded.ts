import { ProfileError } from "./fields";

/** The bytes of a profile that `tracelens view` has put in the page. */
export async function inflate(base64: string): Promise<ArrayBuffer> {
  try {
    const letters = atob(base64);
    const packed = new Uint8Array(letters.length);
    for (let at = 0; at < letters.length; at++) packed[at] = letters.charCodeAt(at);
    const stream = new Response(packed).body as ReadableStream;
    return await new Response(stream.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  } catch {
    throw new ProfileError("The page is damaged. Copy it again, or make it again with: tracelens view");
  }
}
