// Most of a profile is long arrays of counts. Reading those straight from its bytes is quicker than JSON.parse, and
// leaves a text that fits in a string even if the file does not.

const [QUOTE, BACKSLASH, OPEN, CLOSE, COMMA, ZERO] = [0x22, 0x5c, 0x5b, 0x5d, 0x2c, 0x30];
const FEWEST_ROWS = 64;
const LARGEST_INT32 = 2 ** 31 - 1;

export interface TakenColumn {
  values: Int32Array | Float64Array;
  largest: number;
}

class CountReader {
  private counts = new Float64Array(1 << 16);
  private rows = 0;
  private largest = 0;
  /** After the last comma that was read, or on the closing bracket. */
  at = 0;

  constructor(private readonly bytes: Uint8Array) {}

  /** The array that opens at `start`, unless it is short or holds anything but counts. */
  read(start: number): TakenColumn | undefined {
    this.at = start + 1;
    this.rows = 0;
    this.largest = 0;
    while (this.fill()) {
      if (this.bytes[this.at] === CLOSE && this.bytes[this.at - 1] !== COMMA) return this.column();
      const grown = new Float64Array(4 * this.counts.length);
      grown.set(this.counts);
      this.counts = grown;
    }
  }

  /** Reads counts until the array ends or there is no room for more. False if something else is in it. */
  private fill(): boolean {
    const { bytes, counts } = this;
    let { at, rows, largest } = this;
    for (let byte = COMMA; byte === COMMA && rows < counts.length; ) {
      let count = bytes[at++] - ZERO;
      if (!(count >= 0 && count <= 9)) return false;
      for (byte = bytes[at++]; byte >= ZERO && byte <= ZERO + 9; byte = bytes[at++]) count = count * 10 + (byte - ZERO);
      if (byte !== COMMA && byte !== CLOSE) return false;
      if (byte === CLOSE) at--;
      if (count > largest) largest = count;
      counts[rows++] = count;
    }
    this.at = at;
    this.rows = rows;
    this.largest = largest;
    return true;
  }

  private column(): TakenColumn | undefined {
    const { rows, largest } = this;
    if (rows < FEWEST_ROWS) return;
    return { values: largest > LARGEST_INT32 ? this.counts.slice(0, rows) : narrowed(this.counts, rows), largest };
  }
}

// Several times as fast as the constructor's own conversion.
function narrowed(counts: Float64Array, rows: number): Int32Array {
  const values = new Int32Array(rows);
  for (let row = 0; row < rows; row++) values[row] = counts[row];
  return values;
}

/** In `text`, each array that was taken out reads `{"column":N}`. */
export function takeColumns(bytes: Uint8Array): { text: string; columns: TakenColumn[] } {
  const decoder = new TextDecoder();
  const reader = new CountReader(bytes);
  const columns: TakenColumn[] = [];
  let text = "";
  let copied = 0;
  for (let at = 0; at < bytes.length; at++) {
    if (bytes[at] === QUOTE) {
      for (at++; at < bytes.length && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
    }
    const column = bytes[at] === OPEN && reader.read(at);
    if (!column) continue;
    text += `${decoder.decode(bytes.subarray(copied, at))}{"column":${columns.length}}`;
    columns.push(column);
    at = reader.at;
    copied = at + 1;
  }
  return { text: text + decoder.decode(bytes.subarray(copied)), columns };
}
