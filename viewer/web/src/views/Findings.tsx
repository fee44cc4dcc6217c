import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import type { Change } from "../app/state";
import { pathLabel } from "../holders/names";
import { steadyGrowth, worstChurn, worstLeaks } from "../model/findings";
import type { SiteRows } from "../model/groups";
import { secondsIn } from "../model/history";
import { holderSteps, holdingProcess, mainHolder } from "../model/holders";
import type { Scope } from "../model/scope";
import { leadFrames } from "../model/stacks";
import { Amount, Link } from "../widgets/basics";
import { formatEnding, formatPlace, formatShare, formatTime, plural, processName } from "../widgets/format";
import { encodeRange } from "./Timeline";

interface Finding {
  topic: string;
  sentence: ComponentChildren;
  to: Change;
  isFault?: boolean;
}

function LineName({ lines, row }: { lines: SiteRows; row: number }) {
  const { model, scope } = useSession();
  const site = lines.leader(row, scope.weights("count"));
  const frame = leadFrames(model)[model.sites.heap_sites.node[site]];
  const place = formatPlace(model.code.frames[frame]);
  return (
    <>
      <b class="code">{model.code.funcOf(frame).shortName}</b>
      {place && ` at ${place}`}
    </>
  );
}

function holders(scope: Scope): Finding[] {
  return (["gc_holders", "holders"] as const).flatMap((kind) => {
    const process = holdingProcess(scope, kind);
    const steps = process && holderSteps(kind, process);
    const step = steps && mainHolder(steps);
    if (!step) return [];
    const whole = kind === "holders" ? "the live native heap" : "what objects hold";
    const sentence = (
      <>
        <b class="code">{pathLabel(step)}</b> keeps <Amount value={step.now.bytes} unit="bytes" /> alive,{" "}
        {formatShare(step.now.bytes, steps[0].now.bytes)} of {whole}.
      </>
    );
    return { topic: "Holder", sentence, to: { view: "holders", kind, pick: `${step.id}` } };
  });
}

function leak(scope: Scope, lines: SiteRows): Finding[] {
  return worstLeaks(scope, lines, 1).map((row) => {
    const [bytes, blocks] = [scope.weights("leaked"), scope.weights("leaked_blocks")].map((one) => lines.sum(one)[row]);
    const sentence = (
      <>
        <LineName lines={lines} row={row} /> leaked <Amount value={bytes} unit="bytes" /> in {plural(blocks, "block")},{" "}
        {formatShare(bytes, scope.total("leaked"))} of all leaks.
      </>
    );
    return { topic: "Leak", sentence, to: { view: "sites", by: "leaked", group: "", pick: `${row}` }, isFault: true };
  });
}

function growth(scope: Scope, lines: SiteRows): Finding[] {
  const process = scope.largest;
  const found = process && steadyGrowth(scope, lines, process);
  if (!found) return [];
  const [from, to] = [found.from, found.to].map(({ time_ns }) => secondsIn(process, time_ns));
  const sentence = (
    <>
      <LineName lines={lines} row={found.row} /> kept growing, by <Amount value={found.bytes} unit="bytes" /> between{" "}
      {formatTime(from * 1e9)} and {formatTime(to * 1e9)}
      {scope.processes.length > 1 && ` in ${processName(process)}`}.
    </>
  );
  return [{ topic: "Growth", sentence, to: { view: "time", range: encodeRange([from, to]) } }];
}

function churn(scope: Scope, lines: SiteRows): Finding[] {
  const found = worstChurn(scope, lines);
  if (!found) return [];
  const sentence = (
    <>
      <LineName lines={lines} row={found.row} /> allocated and freed <Amount value={found.freed} unit="count" /> blocks,{" "}
      {formatShare(found.freed, scope.total("count"))} of all allocations.
    </>
  );
  return [{ topic: "Churn", sentence, to: { view: "sites", by: "count", group: "", pick: `${found.row}` } }];
}

/** What deserves a look and would not show in the totals. */
function incidents(scope: Scope): Finding[] {
  const findings: Finding[] = [];
  const note = (count: number, topic: string, sentence: string, to: Change, isFault = true) =>
    count > 0 && findings.push({ topic, sentence, to, isFault });

  const badFrees = scope.total("bad_frees");
  const frees = `${plural(badFrees, "free")} of a pointer that was not live.`;
  note(badFrees, "Bad free", frees, { view: "sites", kind: "bad_frees" });
  const killed = scope.processes.filter((process) => process.ending === "killed");
  const deaths =
    killed.length === 1
      ? `${processName(killed[0])} was ${formatEnding(killed[0])}.`
      : `${killed.length} processes were killed by a signal.`;
  note(killed.length, "Killed", deaths, { view: "processes" });
  const untraced = scope.processes.filter((process) => process.untraced);
  if (untraced.length > 0) {
    const others = untraced.length > 1 ? ` ${plural(untraced.length - 1, "other was", "others were")} not either.` : "";
    const sentence = `${processName(untraced[0])} was not traced: ${untraced[0].untraced}.${others}`;
    note(1, "Unseen", sentence, { view: "processes" });
  }
  const diagnosis = scope.largest?.diagnosis;
  if (diagnosis) note(1, "RSS", diagnosis, { view: "resident" }, false);
  const open = scope.total("open");
  note(open, "Files", `${plural(open, "descriptor")} left open.`, { view: "calls", kind: "open_descriptors" }, false);
  return findings;
}

export function Findings({ lines }: { lines: SiteRows }) {
  const { scope } = useSession();
  const findings = useMemo(
    () => [holders, leak, growth, churn, incidents].flatMap((find) => find(scope, lines)),
    [scope, lines],
  );
  if (findings.length === 0) return null;
  return (
    <ul class="findings card" aria-label="Findings">
      {findings.map(({ topic, sentence, to, isFault }, at) => (
        <li key={at} data-topic={topic}>
          <span class={isFault ? "topic fault" : "topic"}>{topic}</span>
          <span>
            {sentence} <Link to={to}>Show</Link>
          </span>
        </li>
      ))}
    </ul>
  );
}
