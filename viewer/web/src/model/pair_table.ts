/** A hash map from two small non-negative integers to a third. Map is ten times slower at millions of keys. */
export class PairTable {
  // Slots of three: the first key plus one (zero marks a free slot), the second key, and the value.
  private slots = new Int32Array(3 * 1024);
  private used = 0;

  /** The value, or -1. */
  get(first: number, second: number): number {
    const at = this.find(first, second);
    return this.slots[at] === 0 ? -1 : this.slots[at + 2];
  }

  /** The pair must be new. */
  add(first: number, second: number, value: number): void {
    if (++this.used * 6 > this.slots.length) this.grow();
    this.put(first, second, value);
  }

  private put(first: number, second: number, value: number): void {
    const at = this.find(first, second);
    this.slots[at] = first + 1;
    this.slots[at + 1] = second;
    this.slots[at + 2] = value;
  }

  private find(first: number, second: number): number {
    const slots = this.slots;
    const mask = slots.length / 3 - 1;
    const hash = Math.imul(Math.imul(first, 0x9e3779b1) ^ second, 0x85ebca6b);
    for (let slot = (hash ^ (hash >>> 15)) & mask; ; slot = (slot + 1) & mask) {
      const at = slot * 3;
      if (slots[at] === 0 || (slots[at] === first + 1 && slots[at + 1] === second)) return at;
    }
  }

  private grow(): void {
    const old = this.slots;
    this.slots = new Int32Array(old.length * 4);
    for (let at = 0; at < old.length; at += 3) {
      if (old[at] !== 0) this.put(old[at] - 1, old[at + 1], old[at + 2]);
    }
  }
}
