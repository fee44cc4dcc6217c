import type { Process, Thread } from "../profile/schema";
import { cached } from "./cached";
import { METRICS, type Metric, type MetricId } from "./metrics";
import type { Kind, Model } from "./model";

/** The part of a profile that the views show: some processes, or one thread of one. */
export class Scope {
  private readonly cache = new Map<MetricId, { weights: Float64Array; total: number }>();
  private readonly threadSites = new Map<Int32Array, Int32Array>();
  /** The process with the highest peak. It stands for the scope where processes cannot be added up. */
  readonly largest: Process | undefined;

  constructor(
    readonly model: Model,
    readonly processes: Process[],
    readonly thread: number | null = null,
  ) {
    for (const process of processes) {
      if (!this.largest || process.totals.peak_bytes > this.largest.totals.peak_bytes) this.largest = process;
    }
  }

  get threads(): Thread[] {
    const all = this.processes.flatMap((process) => process.threads);
    return this.thread === null ? all : [all[this.thread]];
  }

  /** The figure of each site of the metric's kind. */
  weights(id: MetricId): Float64Array {
    return this.measure(id).weights;
  }

  total(id: MetricId): number {
    return this.measure(id).total;
  }

  get unscanned(): Process[] {
    return this.processes.filter(({ leaks, untraced, ending }) => !leaks && !untraced && ending !== "exec");
  }

  /** Whether some leaks are known to be held by others, so that the direct ones are worth a figure of their own. */
  get hasIndirectLeaks(): boolean {
    return this.knows("direct") && this.total("direct") < this.total("leaked");
  }

  /** False where a figure is unknown, which is not zero. A diff needs every process, or it would compare unlike things. */
  knows(id: MetricId): boolean {
    if (id === "temporary" || id === "bad_frees") return this.model.profiles.every(({ sample_bytes }) => !sample_bytes);
    if (id === "direct") return this.knows("leaked") && this.processes.every((one) => !one.leaks || one.held_leaks);
    if (!id.startsWith("leaked")) return true;
    return (
      this.processes.some(({ leaks }) => leaks) && (this.model.profiles.length === 1 || this.unscanned.length === 0)
    );
  }

  /** Visits the rows in scope, with the site that each belongs to. */
  eachRow(kind: Kind, process: Process, visit: (site: number, row: number) => void): void {
    const sites = this.sitesOfRows(process, kind);
    for (let row = 0; row < sites.length; row++) if (sites[row] >= 0) visit(sites[row], row);
  }

  /** The site of each row of a process's table. -1 for a row that is not in scope. */
  sitesOfRows(process: Process, kind: Kind = "heap_sites"): Int32Array {
    const table = process[kind];
    const sites = this.model.sites[kind].ofRow.get(process) as Int32Array;
    if (this.thread === null || !("thread" in table)) return sites;
    return cached(this.threadSites, sites, () =>
      sites.map((site, row) => (table.thread[row] === this.thread ? site : -1)),
    );
  }

  private measure(id: MetricId) {
    return cached(this.cache, id, () => {
      const metric: Metric = METRICS[id];
      const weights = new Float64Array(this.model.sites[metric.kind].count);
      let total = 0;
      for (const process of this.processes) {
        const merge = metric.maximum ? keepLargest : addUp;
        total += merge(weights, this.sitesOfRows(process, metric.kind), metric.column(process));
      }
      return { weights, total };
    });
  }
}

/** Adds each value to the sum that `keys` gives it, or to none for -1. Returns all that it has added. */
export function addUp(sums: Float64Array, keys: Int32Array, values: ArrayLike<number>): number {
  let total = 0;
  for (let at = 0; at < values.length; at++) {
    const value = values[at];
    if (value === 0 || keys[at] < 0) continue;
    sums[keys[at]] += value;
    total += value;
  }
  return total;
}

/** As `addUp`, but each key keeps only its largest value. */
function keepLargest(largest: Float64Array, keys: Int32Array, values: ArrayLike<number>): number {
  let total = 0;
  for (let at = 0; at < values.length; at++) {
    const rise = keys[at] < 0 ? 0 : values[at] - largest[keys[at]];
    if (rise <= 0) continue;
    largest[keys[at]] += rise;
    total += rise;
  }
  return total;
}

export function sum(values: ArrayLike<number>): number {
  let total = 0;
  for (let at = 0; at < values.length; at++) total += values[at];
  return total;
}

/** How often each key occurs. -1 is none. */
export function countByKey(keys: Int32Array, keyCount: number): Int32Array {
  const counts = new Int32Array(keyCount);
  for (let at = 0; at < keys.length; at++) if (keys[at] >= 0) counts[keys[at]]++;
  return counts;
}

export function countNonzero(values: Float64Array): number {
  let count = 0;
  for (let at = 0; at < values.length; at++) if (values[at] !== 0) count++;
  return count;
}

export function positiveIndices(values: ArrayLike<number>): Int32Array {
  const indices = new Int32Array(values.length);
  let found = 0;
  for (let index = 0; index < values.length; index++) if (values[index] > 0) indices[found++] = index;
  return indices.subarray(0, found);
}

/** The indices below `count` that pass the test. */
export function indicesWhere(count: number, test: (index: number) => boolean): Int32Array {
  const indices = new Int32Array(count);
  let found = 0;
  for (let index = 0; index < count; index++) if (test(index)) indices[found++] = index;
  return indices.subarray(0, found);
}

/** The first `limit` of `rows` in the given order, without sorting them all. */
export function firstRows(rows: ArrayLike<number>, limit: number, compare: (a: number, b: number) => number): number[] {
  const best: number[] = [];
  let last = -1;
  for (let at = 0; at < rows.length; at++) {
    if (last >= 0 && compare(rows[at], last) >= 0) continue;
    if (best.push(rows[at]) < 2 * limit) continue;
    best.sort(compare).length = limit;
    last = best[limit - 1];
  }
  return best.sort(compare).slice(0, limit);
}

export function heaviest(weights: Float64Array, limit: number): number[] {
  return firstRows(positiveIndices(weights), limit, (a, b) => weights[b] - weights[a]);
}
