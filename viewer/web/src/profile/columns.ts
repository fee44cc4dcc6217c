// Most of a profile is long arrays of counts. Reading those straight from its bytes is quicker than JSON.parse, and
// leaves a text that fits in a string even if the file does not.

const [QUOTE, BACKSLASH, OPEN, CLOSE, COMMA, ZERO] = [...'"\\[],0'].map((letter) => letter.charCodeAt(0));
const FEWEST_ROWS = 64;

/** The number of counts in the array that opens at `start`. 0 if it holds anything else. */
function countRows(bytes: Uint8Array, start: number): number {
  let rows = 1;
  for (let at = start + 1; ; at++) {
    const byte = bytes[at];
    if (byte >= ZERO && byte <= ZERO + 9) continue;
    if (at === start + 1 || bytes[at - 1] === COMMA) return 0;
    if (byte !== COMMA) return byte === CLOSE ? rows : 0;
    rows++;
  }
}

/** Fills the column from the array that opens at `start`, and returns the position of its closing bracket. */
function fill(column: Float64Array, bytes: Uint8Array, start: number): number {
  let at = start;
  for (let row = 0; row < column.length; row++) {
    let value = 0;
    for (at++; bytes[at] !== COMMA && bytes[at] !== CLOSE; at++) value = value * 10 + (bytes[at] - ZERO);
    column[row] = value;
  }
  return at;
}

/** In `text`, each array that was taken out reads `{"column":N}`. */
export function takeColumns(bytes: Uint8Array): { text: string; columns: Float64Array[] } {
  const decoder = new TextDecoder();
  const columns: Float64Array[] = [];
  let text = "";
  let copied = 0;
  for (let at = 0; at < bytes.length; at++) {
    if (bytes[at] === QUOTE) {
      for (at++; at < bytes.length && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
    }
    const rows = bytes[at] === OPEN ? countRows(bytes, at) : 0;
    if (rows < FEWEST_ROWS) continue;
    text += `${decoder.decode(bytes.subarray(copied, at))}{"column":${columns.length}}`;
    const column = new Float64Array(rows);
    columns.push(column);
    at = fill(column, bytes, at);
    copied = at + 1;
  }
  return { text: text + decoder.decode(bytes.subarray(copied)), columns };
}
