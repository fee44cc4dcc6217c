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

function decompress(bytes: BufferSource, format: CompressionFormat): Promise<ArrayBuffer> {
  const stream = new Response(bytes).body as ReadableStream;
  return new Response(stream.pipeThrough(new DecompressionStream(format))).arrayBuffer();
}

/** The bytes of a profile that `tracelens view` has put in the page. */
export async function inflate(base64: string): Promise<ArrayBuffer> {
  try {
    return await decompress(decode(base64), "deflate");
  } catch {
    throw new ProfileError("The page is damaged. Copy it again, or make it again with: tracelens view");
  }
}

/** The bytes of a profile that was dropped on the page, which may be in gzip. */
export async function unpack(file: File): Promise<ArrayBuffer> {
  const bytes = await file.arrayBuffer();
  const [first, second] = new Uint8Array(bytes);
  if (first !== 0x1f || second !== 0x8b) return bytes;
  try {
    return await decompress(bytes, "gzip");
  } catch {
    throw new ProfileError("Its compressed data is damaged or cut off. Copy it again, or record a new profile.");
  }
}
