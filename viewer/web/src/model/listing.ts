import { addUp, countByKey } from "./scope";

/** What a sample says of each site that it has. That of the peak can have a million. */
export class Listing {
  /** In rising order, each with the sum and the number of its rows. */
  readonly sites: Int32Array;
  readonly bytes: Float64Array;
  readonly rows: Int32Array;

  /** A row whose site is -1 is left out. */
  constructor(siteOfRow: Int32Array, bytesOfRow: ArrayLike<number>) {
    const sorted = siteOfRow.slice().sort();
    let count = 0;
    for (let at = 0; at < sorted.length; at++) {
      if (sorted[at] !== (count > 0 ? sorted[count - 1] : -1)) sorted[count++] = sorted[at];
    }
    this.sites = sorted.subarray(0, count);
    const places = siteOfRow.map((site) => this.find(site));
    this.bytes = new Float64Array(count);
    addUp(this.bytes, places, bytesOfRow);
    this.rows = countByKey(places, count);
  }

  /** The site's index, or -1. */
  find(site: number): number {
    const { sites } = this;
    let low = 0;
    for (let high = sites.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if (sites[middle] < site) low = middle + 1;
      else high = middle;
    }
    return low < sites.length && sites[low] === site ? low : -1;
  }

  bytesOf(site: number): number {
    const at = this.find(site);
    return at < 0 ? 0 : this.bytes[at];
  }
}
