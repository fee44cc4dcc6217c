import { RESIZE_SUMS, SPREAD_KINDS } from "../profile/schema";
import type { Scope } from "./scope";

/** One bar of a histogram. For times, the bounds are the bin's, and a `highest` of 0 is none. */
export interface Bar {
  lowest: number;
  highest: number;
  samples: number;
  blocks: number;
}

export type Resizes = Record<(typeof RESIZE_SUMS)[number] | "largest_bytes", number> & { inSmallSteps: boolean };

/** What the blocks of some heap sites are like. Bars are in rising order. */
export interface Churn {
  bars: Record<(typeof SPREAD_KINDS)[number], Bar[]>;
  resizes: Resizes;
}

export function churnOf(scope: Scope, sites: Int32Array): Churn {
  const isWanted = new Uint8Array(scope.model.sites.heap_sites.count);
  for (let at = 0; at < sites.length; at++) isWanted[sites[at]] = 1;
  const bins = SPREAD_KINDS.map(() => new Map<number, Bar>());
  const resizes: Resizes = {
    count: 0,
    grown: 0,
    added_bytes: 0,
    moved_bytes: 0,
    largest_bytes: 0,
    inSmallSteps: false,
  };
  for (const process of scope.processes) {
    const siteOf = scope.sitesOfRows(process);
    const { spreads } = process;
    for (let row = 0; row < spreads.rows; row++) {
      const bars = bins[spreads.of[row]];
      if (!bars || !isWanted[siteOf[spreads.site[row]]]) continue;
      const bar = bars.get(spreads.bin[row]) ?? { lowest: spreads.lowest[row], highest: 0, samples: 0, blocks: 0 };
      bar.lowest = Math.min(bar.lowest, spreads.lowest[row]);
      bar.highest = Math.max(bar.highest, spreads.highest[row]);
      bar.samples += spreads.samples[row];
      bar.blocks += spreads.blocks[row];
      bars.set(spreads.bin[row], bar);
    }
    for (let row = 0; row < process.resizes.rows; row++) {
      if (!isWanted[siteOf[process.resizes.site[row]]]) continue;
      for (const name of RESIZE_SUMS) resizes[name] += process.resizes[name][row];
      resizes.largest_bytes = Math.max(resizes.largest_bytes, process.resizes.largest_bytes[row]);
      resizes.inSmallSteps ||= !!process.small_steps[row];
    }
  }
  const sorted = bins.map((bars) => [...bars].sort(([a], [b]) => a - b).map(([, bar]) => bar));
  const bars = Object.fromEntries(SPREAD_KINDS.map((kind, at) => [kind, sorted[at]])) as Churn["bars"];
  return { bars, resizes };
}
