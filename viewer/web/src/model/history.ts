import type { HeapSample, Process } from "../profile/schema";
import { indicesWhere, type Scope, sum } from "./scope";

/** What a site held. A sample lists only the largest sites, so `most` can be above `least`. */
export interface Held {
  least: number;
  most: number;
}

export interface Growth {
  site: number;
  before: Held;
  after: Held;
  change: Held;
}

interface Moment {
  seconds: number;
  heap: number;
  listed: Map<number, { bytes: number; rows: number }>;
  /** The bytes of all unlisted rows together, and the most that one of them can hold. */
  unlisted: number;
  smallest: number;
}

/** One process's heap over time, by site. */
export class History {
  readonly moments: Moment[];
  private readonly rowsOfSite: Int32Array;

  constructor(scope: Scope, process: Process) {
    const siteOfRow = new Int32Array(process.heap_sites.rows).fill(-1);
    this.rowsOfSite = new Int32Array(scope.model.sites.heap_sites.count);
    scope.eachRow("heap_sites", process, (site, row) => {
      siteOfRow[row] = site;
      this.rowsOfSite[site]++;
    });
    const samples = [...process.heap_samples, peakSample(process)].sort((a, b) => a.time_ns - b.time_ns);
    this.moments = samples.map((sample) => momentOf(sample, process, siteOfRow));
    // A process starts with nothing, which gives the first sample something to be compared with.
    const seconds = process.start_ns / 1e9;
    if (this.moments[0]?.seconds > seconds) {
      this.moments.unshift({ seconds, heap: 0, listed: new Map(), unlisted: 0, smallest: 0 });
    }
  }

  /** The sites that were highest at any moment. */
  largest(limit: number, include: (site: number) => boolean): number[] {
    const highest = new Map<number, number>();
    for (const { listed } of this.moments) {
      for (const [site, { bytes }] of listed) highest.set(site, Math.max(bytes, highest.get(site) ?? 0));
    }
    const ranked = [...highest].filter(([site, bytes]) => bytes > 0 && include(site)).sort((a, b) => b[1] - a[1]);
    return ranked.slice(0, limit).map(([site]) => site);
  }

  nearest(seconds: number): number {
    const distance = (index: number) => Math.abs(this.moments[index].seconds - seconds);
    return this.moments.reduce((best, _, index) => (distance(index) < distance(best) ? index : best), 0);
  }

  /** Every site that either moment lists. */
  growth(from: number, to: number): Growth[] {
    const [first, last] = [this.moments[from], this.moments[to]];
    return [...new Set([...first.listed.keys(), ...last.listed.keys()])].map((site) => {
      const [before, after] = [this.held(first, site), this.held(last, site)];
      return { site, before, after, change: { least: after.least - before.most, most: after.most - before.least } };
    });
  }

  private held(moment: Moment, site: number): Held {
    const { bytes, rows } = moment.listed.get(site) ?? { bytes: 0, rows: 0 };
    return { least: bytes, most: bytes + Math.min(moment.unlisted, moment.smallest * (this.rowsOfSite[site] - rows)) };
  }
}

/** The samples may miss the peak, at which the profile knows what every site held. */
function peakSample({ heap_sites, peak_ns, totals }: Process): HeapSample {
  const sites = indicesWhere(heap_sites.rows, (row) => heap_sites.peak_bytes[row] > 0);
  const bytes = Float64Array.from(sites, (row) => heap_sites.peak_bytes[row]);
  return { time_ns: peak_ns, heap_bytes: totals.peak_bytes, rows: sites.length, sites, bytes };
}

function momentOf(sample: HeapSample, { heap_sites }: Process, siteOfRow: Int32Array): Moment {
  const listed: Moment["listed"] = new Map();
  const unlisted = Math.max(0, sample.heap_bytes - sum(sample.bytes));
  // A sample lists all the threads' rows of a function and stack together, so one listed row may be tiny.
  const sums = new Map<string, number>();
  for (let at = 0; at < sample.rows; at++) {
    const bytes = sample.bytes[at];
    if (unlisted > 0) {
      const key = `${heap_sites.function[sample.sites[at]]} ${heap_sites.stack[sample.sites[at]]}`;
      sums.set(key, (sums.get(key) ?? 0) + bytes);
    }
    const site = siteOfRow[sample.sites[at]];
    if (site < 0) continue;
    const known = listed.get(site) ?? { bytes: 0, rows: 0 };
    listed.set(site, { bytes: known.bytes + bytes, rows: known.rows + 1 });
  }
  const smallest = [...sums.values()].reduce((least, bytes) => Math.min(least, bytes), sample.heap_bytes);
  return { seconds: sample.time_ns / 1e9, heap: sample.heap_bytes, listed, unlisted, smallest };
}
