// The lines of code that the overview speaks of. Each function takes the scope's heap sites, grouped by line.
import type { HeapSample, Process } from "../profile/schema";
import type { SiteRows } from "./groups";
import { firstRows, heaviest, indicesWhere, type Scope } from "./scope";

/** Direct leaks first, as the others go away with them. The runtime's own are left out. */
export function worstLeaks(scope: Scope, lines: SiteRows, limit: number): number[] {
  if (scope.total("leaked") === 0) return [];
  const [leaked, direct, ofRuntime] = (["leaked", "direct", "leaked_by_runtime"] as const).map((id) =>
    lines.sum(scope.weights(id)),
  );
  const own = indicesWhere(leaked.length, (row) => leaked[row] > ofRuntime[row]);
  return firstRows(own, limit, (a, b) => Math.sign(direct[b]) - Math.sign(direct[a]) || leaked[b] - leaked[a]);
}

export interface SteadyGrowth {
  row: number;
  bytes: number;
  from: HeapSample;
  to: HeapSample;
}

/** Parts of the run. They leave out its start and its end, where most programs fill and clear their memory. */
const CHECKPOINTS = [0.3, 0.5, 0.7, 0.9];
const SHORTEST_RUN_NS = 5e8;
const LEAST_PART_OF_PEAK = 0.05;

/** The line that gained the most, of those that the samples list with more at each checkpoint than at the last. */
export function steadyGrowth(scope: Scope, lines: SiteRows, process: Process): SteadyGrowth | undefined {
  const { start_ns, end_ns, heap_samples, totals } = process;
  if (end_ns - start_ns < SHORTEST_RUN_NS) return;
  const samples = CHECKPOINTS.flatMap(
    (part) => heap_samples.findLast(({ time_ns }) => time_ns <= start_ns + part * (end_ns - start_ns)) ?? [],
  );
  if (samples.length < CHECKPOINTS.length) return;
  const siteOf = scope.sitesOfRows(process);
  // Only the stacks that every sample lists are compared, or one that rose into the list would count from zero.
  const listed = samples.map(({ rows, sites, bytes }) => {
    const held = new Map<number, number>();
    for (let at = 0; at < rows; at++) held.set(siteOf[sites[at]], (held.get(siteOf[sites[at]]) ?? 0) + bytes[at]);
    held.delete(-1);
    return held;
  });
  const byLine = new Map<number, number[]>();
  for (const site of listed[0].keys()) {
    if (!listed.every((held) => held.has(site))) continue;
    const row = lines.rowOf(site);
    byLine.set(
      row,
      listed.map((held, at) => (byLine.get(row)?.[at] ?? 0) + (held.get(site) as number)),
    );
  }
  const [from, to] = [samples[0], samples[samples.length - 1]];
  return [...byLine]
    .filter(([, held]) => held.every((bytes, at) => at === 0 || bytes > held[at - 1]))
    .map(([row, held]) => ({ row, bytes: held[held.length - 1] - held[0], from, to }))
    .filter(({ bytes }) => bytes >= LEAST_PART_OF_PEAK * totals.peak_bytes)
    .sort((a, b) => b.bytes - a.bytes)[0];
}

const FEWEST_FREES = 10_000;

/** The line with the most blocks that were allocated and freed again, if they are many enough to cost time. */
export function worstChurn(scope: Scope, lines: SiteRows): { row: number; freed: number } | undefined {
  const unfreed = lines.sum(scope.weights("unfreed_blocks"));
  const freed = lines.sum(scope.weights("count")).map((count, row) => count - unfreed[row]);
  const [row] = heaviest(freed, 1);
  return freed[row] >= FEWEST_FREES ? { row, freed: freed[row] } : undefined;
}
