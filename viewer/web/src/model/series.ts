import { lengthOf, type Profile } from "../profile/schema";
import type { Model } from "./model";
import { Scope } from "./scope";

/** When a profile was written, in milliseconds since 1970. */
export function momentOf(profile: Profile): number {
  return profile.start_unix_ms + lengthOf(profile) / 1e6;
}

export interface SeriesPoint {
  /** Among the series' profiles. */
  index: number;
  /** From the start of the first run. */
  seconds: number;
  scope: Scope;
}

/**
 * The profiles that can be set beside the chosen one. The snapshots of one run may be of several processes, which must
 * not read as growth. Nor is a run's final profile compared with its snapshots: it comes after the program's clean-up.
 */
export function seriesPoints(series: Model, chosen: Profile): SeriesPoint[] {
  const { profiles } = series;
  const snapshots = profiles.filter((profile) => profile.snapshot);
  const compared = snapshots.length > 1 ? snapshots : profiles;
  const reference = compared.includes(chosen) ? chosen : compared[compared.length - 1];
  const pids = new Set(reference.processes.map(({ pid }) => pid));
  return compared.flatMap((profile) => {
    const isSameRun = profile.start_unix_ms === reference.start_unix_ms;
    const processes = profile.processes.filter(({ pid }) => !isSameRun || pids.has(pid));
    if (processes.length === 0) return [];
    const seconds = (momentOf(profile) - profiles[0].start_unix_ms) / 1000;
    return { index: profiles.indexOf(profile), seconds, scope: new Scope(series, processes) };
  });
}
