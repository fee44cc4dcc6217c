import { secondsIn } from "../model/history";
import type { Model } from "../model/model";
import type { Process, Profile } from "../profile/schema";
import type { Mark } from "../widgets/Chart";

/** For each snapshot of a process that is in the series, its number there, by its time. */
function numbersInSeries(process: Process, shown: Profile, series: Model | null): Map<number, number> {
  const numbers = new Map<number, number>();
  for (const [index, profile] of series?.profiles.entries() ?? []) {
    if (!profile.snapshot || profile.start_unix_ms !== shown.start_unix_ms) continue;
    const same = profile.processes.find(({ pid, start_ns }) => pid === process.pid && start_ns === process.start_ns);
    if (!same) continue;
    // An older file does not list its own time.
    const time_ns = same.snapshots_ns[same.snapshots_ns.length - 1] ?? same.end_ns;
    if (time_ns <= process.end_ns) numbers.set(time_ns, index + 1);
  }
  return numbers;
}

/** The moments that the program named, and those at which a snapshot was taken of it, in order. */
export function marksOf(process: Process, model: Model, series: Model | null): Mark[] {
  const numbers = numbersInSeries(process, model.profiles[0], series);
  const snapshots = [...new Set([...Array.from(process.snapshots_ns), ...numbers.keys()])].map((time_ns) => ({
    time_ns,
    label: numbers.has(time_ns) ? `snapshot ${numbers.get(time_ns)}` : "snapshot",
  }));
  return [...process.marks, ...snapshots]
    .sort((a, b) => a.time_ns - b.time_ns)
    .map(({ time_ns, ...mark }) => ({ ...mark, seconds: secondsIn(process, time_ns) }));
}
