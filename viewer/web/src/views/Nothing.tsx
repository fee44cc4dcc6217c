import { useSession } from "../app/session";
import { METRICS, type MetricId } from "../model/metrics";
import type { Scope } from "../model/scope";
import { Empty } from "../widgets/basics";
import { plural, processName } from "../widgets/format";

const NOTHING: Partial<Record<MetricId, [string, string]>> = {
  peak: ["Nothing was held", "No memory was held here at the peak."],
  unfreed: ["Everything was freed", "No block was still allocated at the end."],
  leaked: ["Nothing leaked", "The program could still reach every block that it had not freed."],
  temporary: ["No temporary allocations", "No block was freed before its thread's next allocation."],
  calls: ["No calls were recorded", "Trace more functions with: tracelens run --calls all -- ./app"],
  open: ["No descriptors were seen left open", "They are followed with: tracelens run --calls file,network -- ./app"],
  bad_frees: ["No bad frees", "Every free was of a live block."],
  mappings: ["No mappings", "The program mapped no memory itself. What its allocator mapped counts as heap."],
  managed: ["No managed allocations", "These come from the runtime of a .NET program."],
};

export const SAMPLED = "allocations were sampled";

export function whyLeaksUnknown(scope: Scope): string {
  return (scope.unscanned[0] ?? scope.processes[0])?.leaks_unknown || "no scan was made";
}

/** What to say beside leaks, if they are known in only some of the processes. */
export function leakGap(scope: Scope): string {
  const { length } = scope.unscanned;
  return length > 0 ? `${plural(length, "process was", "processes were")} not scanned: ${whyLeaksUnknown(scope)}` : "";
}

/** Which part of the processes the leak figures cover. Empty if all of them. */
export function leakCoverage({ processes }: Scope): string {
  if (processes.some((process) => process.is_partly_recorded)) return " among the blocks that were recorded";
  return processes.some((process) => process.hidden_heaps.length > 0) ? " in the traced heap" : "";
}

/** Says why a view by this figure has nothing in it. */
export function Nothing({ by }: { by: MetricId }) {
  const { scope, baseline, search } = useSession();
  const unknown = [scope, baseline].find((side) => side && !side.knows(by));
  if (unknown) {
    const [what, why] =
      by === "leaked" || by === "direct"
        ? ["Leaks", unknown.knows("leaked") ? "this profile does not tell direct ones apart" : whyLeaksUnknown(unknown)]
        : [by === "temporary" ? "Temporary allocations" : METRICS[by].label, SAMPLED];
    return <Empty title={`${what} were not determined`}>The reason: {why}.</Empty>;
  }
  if (search && scope.total(by) + (baseline?.total(by) ?? 0) > 0) {
    return <Empty title="Nothing matches the search">It is tried as a regular expression, then as a name.</Empty>;
  }
  if (baseline) return <Empty title="No change">Every site has the same figure in both profiles.</Empty>;
  const untraced = scope.processes.find((process) => process.untraced);
  if (untraced && scope.processes.every((process) => process.untraced || process.totals.allocations === 0)) {
    const who = scope.processes.length === 1 ? "This process" : processName(untraced);
    return <Empty title={`${who} was not traced`}>The reason: {untraced.untraced}.</Empty>;
  }
  if (by === "leaked" && leakGap(scope)) {
    return <Empty title="No leak in the processes that were scanned">But {leakGap(scope)}.</Empty>;
  }
  if (by === "leaked" && leakCoverage(scope)) {
    return <Empty title={`No leak${leakCoverage(scope)}`}>Nothing is known of the other blocks.</Empty>;
  }
  const [title, text] = NOTHING[by] ?? ["Nothing to show", `The figure “${METRICS[by].label}” is zero here.`];
  return <Empty title={title}>{text}</Empty>;
}
