import { ProfileError } from "./fields";

function decode(base64: string): Uint8Array<ArrayBuffer> {
  // Browsers from before 2025 lack it.
  const { fromBase64 } = Uint8Array as { fromBase64?: (text: string) => Uint8Array<ArrayBuffer> };
  if (fromBase64) return fromBase64(base64);
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) bytes[at] = letters.charCodeAt(at);
  return bytes;
}

/** The bytes of a profile that `tracelens view` has put in the page. */
export async function inflate(base64: string): Promise<ArrayBuffer> {
  try {
    const stream = new Response(decode(base64)).body as ReadableStream;
    return await new Response(stream.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  } catch {
    throw new ProfileError("The page is damaged. Copy it again, or make it again with: tracelens view");
  }
}
