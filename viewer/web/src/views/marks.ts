import { secondsIn } from "../model/history";
import type { Model } from "../model/model";
import { lengthOf, type Process } from "../profile/schema";
import type { Mark } from "../widgets/Chart";

/** The moments that the program named, and those at which a snapshot of the series was taken of it, in order. */
export function marksOf(process: Process, model: Model, series: Model | null): Mark[] {
  const [shown] = model.profiles;
  const snapshots = (series?.profiles ?? []).flatMap((profile, index) => {
    const isOfProcess =
      profile.start_unix_ms === shown.start_unix_ms && profile.processes.some(({ pid }) => pid === process.pid);
    const time_ns = lengthOf(profile);
    const isWithin = time_ns >= process.start_ns && time_ns <= process.end_ns;
    return profile.snapshot && isOfProcess && isWithin ? { time_ns, label: `snapshot ${index + 1}` } : [];
  });
  return [...process.marks, ...snapshots]
    .sort((a, b) => a.time_ns - b.time_ns)
    .map(({ time_ns, ...mark }) => ({ ...mark, seconds: secondsIn(process, time_ns) }));
}
