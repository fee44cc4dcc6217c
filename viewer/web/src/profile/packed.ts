// Reads the columns that viewer/page/pack_json.cpp packs, which describes the encoding.

export interface Packed {
  length: number;
  packed: string;
}

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const REPEAT = "*".charCodeAt(0);
const BASE = 32;

const DIGIT_OF = new Uint8Array(128);
for (let digit = 0; digit < DIGITS.length; digit++) DIGIT_OF[DIGITS.charCodeAt(digit)] = digit;

export function isPacked(value: unknown): value is Packed {
  return typeof (value as Packed | null)?.packed === "string";
}

export function unpack({ length, packed }: Packed): Float64Array {
  const values = new Float64Array(length);
  let next = 0;
  let value = 0;
  let scale = 1;
  let repeating = false;
  for (let at = 0; at < packed.length; at++) {
    const code = packed.charCodeAt(at);
    if (code === REPEAT) {
      repeating = true;
      continue;
    }
    const digit = DIGIT_OF[code];
    value += (digit & (BASE - 1)) * scale;
    scale *= BASE;
    if (digit >= BASE) continue;
    if (repeating) {
      values.fill(values[next - 1], next, next + value);
      next += value;
    } else {
      values[next++] = value;
    }
    value = 0;
    scale = 1;
    repeating = false;
  }
  return values;
}
