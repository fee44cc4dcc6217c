import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { worstLeaks } from "../model/findings";
import { groupsOf, SiteRows } from "../model/groups";
import { secondsIn } from "../model/history";
import { METRICS, type MetricId } from "../model/metrics";
import { countNonzero, heaviest, type Scope } from "../model/scope";
import type { Process } from "../profile/schema";
import { Amount, Card, Link, Share, SplitBar } from "../widgets/basics";
import {
  formatBytes,
  formatCommand,
  formatEnding,
  formatShare,
  formatTime,
  plural,
  processName,
} from "../widgets/format";
import { SiteName } from "../widgets/site";
import { Findings } from "./Findings";
import { leakCoverage, Nothing, SAMPLED, whyLeaksUnknown } from "./Nothing";
import { Timeline } from "./Timeline";

const TOP_SITES = 6;

export function Overview() {
  const { model, scope } = useSession();
  const [profile] = model.profiles;
  const [first] = scope.processes;
  const lines = useMemo(() => new SiteRows(groupsOf(model, "line"), scope.weights("count")), [scope]);
  if (!scope.largest) return <Nothing by="count" />;
  const end = scope.processes.reduce((latest, process) => Math.max(latest, process.end_ns), first.start_ns);
  const many = scope.processes.length > 1;
  const facts = [
    many ? plural(scope.processes.length, "process", "processes") : `pid ${first.pid}`,
    plural(scope.threads.length, "thread"),
    `ran ${formatTime(end - first.start_ns)}`,
    first !== profile.processes[0] && `started ${formatTime(first.start_ns)} into the run`,
    formatEnding(scope.processes.findLast((process) => process.pid === first.pid) ?? first),
    profile.host,
    profile.start_unix_ms > 0 && new Date(profile.start_unix_ms).toLocaleString(),
  ];
  const lists: MetricId[] = ["unfreed", "count"];
  if (ownLeaks(scope) > 0) lists.unshift("leaked");
  for (const extra of ["leaked_by_runtime", "calls", "managed"] as const) if (scope.total(extra) > 0) lists.push(extra);
  return (
    <div class="page">
      <div class="heading">
        <h1 class="code">{formatCommand(first)}</h1>
        <p class="muted">{facts.filter(Boolean).join(" · ")}</p>
      </div>
      <Findings lines={lines} />
      <Totals scope={scope} />
      <div class="grid">
        <Card
          title={
            many || scope.thread !== null ? `Memory of ${processName(scope.largest)}, all threads` : "Memory over time"
          }
          more="Drag to see who grew"
        >
          <Timeline process={scope.largest} />
        </Card>

        <TopSites by="peak" lines={lines} />
        <Owners />
        {lists.map((by) => (
          <TopSites key={by} by={by} lines={lines} />
        ))}
      </div>
    </div>
  );
}

const ownLeaks = (scope: Scope) => scope.total("leaked") - scope.total("leaked_by_runtime");

function Totals({ scope }: { scope: Scope }) {
  const many = scope.processes.length > 1;
  const blocks = (id: MetricId) => `in ${plural(scope.total(id), "block")}`;
  const unscanned = scope.unscanned.length;
  return (
    <div class="totals">
      {many && scope.largest ? (
        <Total by="peak" label="Highest peak" process={scope.largest}>
          in {processName(scope.largest)}
        </Total>
      ) : (
        <Total by="peak">
          {scope.thread !== null && "this thread's part, "}
          {formatTime(secondsIn(scope.processes[0], scope.processes[0].peak_ns) * 1e9)} after its start
        </Total>
      )}
      <PeakRss scope={scope} />
      <Total by="unfreed">{blocks("unfreed_blocks")}</Total>
      <Total by="leaked">
        {scope.knows("leaked") ? blocks("leaked_blocks") + leakCoverage(scope) : whyLeaksUnknown(scope)}
        {scope.hasIndirectLeaks && `; ${formatBytes(scope.total("direct"))} directly`}
        {scope.total("leaked_by_runtime") > 0 && `; ${formatBytes(scope.total("leaked_by_runtime"))} by the runtime`}
        {scope.knows("leaked") && unscanned > 0 && `; ${plural(unscanned, "process", "processes")} not scanned`}
      </Total>
      <Total by="count">from {plural(countNonzero(scope.weights("count")), "stack")}</Total>
      <Total by="bytes">over the whole run</Total>
      <Total by="temporary">
        {scope.knows("temporary")
          ? `${formatShare(scope.total("temporary"), scope.total("count"))} of allocations`
          : SAMPLED}
      </Total>
    </div>
  );
}

function PeakRss({ scope }: { scope: Scope }) {
  const bytes = scope.processes.reduce((highest, process) => Math.max(highest, process.peak_rss_bytes ?? 0), 0);
  const whose = scope.processes.length > 1 ? "the highest of any process" : "of the whole process";
  return (
    <Link to={{ view: "resident" }} class="total total-rss">
      <span>Peak RSS</span>
      {bytes > 0 ? <Amount value={bytes} unit="bytes" /> : <b class="zero">unknown</b>}
      <span class="muted">{bytes > 0 ? whose : "not in this profile"}</span>
    </Link>
  );
}

/** With `process`, the figure is that process's peak, and leads to it alone. */
function Total(props: { by: MetricId; label?: string; process?: Process; children: ComponentChildren }) {
  const { model, scope } = useSession();
  const traced = scope.processes.some((process) => !process.untraced || process.totals.allocations > 0);
  const { by, label = METRICS[by].label, process, children } = props;
  const value = process?.totals.peak_bytes ?? scope.total(by);
  const narrowed = process && { process: `${model.profiles[0].processes.indexOf(process)}` };
  return (
    <Link
      to={{ view: "flame", by, zoom: "", ...narrowed }}
      class={`total total-${by} ${by === "leaked" && ownLeaks(scope) > 0 ? "alarm" : ""}`}
    >
      <span>{label}</span>
      {traced && scope.knows(by) ? <Amount value={value} unit={METRICS[by].unit} /> : <b class="zero">unknown</b>}
      <span class="muted">{traced ? children : "not traced"}</span>
    </Link>
  );
}

const OWNER_LABELS = ["The application", "Native libraries", "The .NET runtime", "Unknown: a caller has no name"];

/** Each owner's part of the peak. Null outside .NET. */
function peakByOwner(scope: Scope): number[] | null {
  const parts = OWNER_LABELS.map(() => 0);
  for (const process of scope.processes) {
    const { owners, heap_sites } = process;
    if (!owners || !process.is_dotnet) continue;
    scope.eachRow("heap_sites", process, (_, row) => {
      parts[owners[row]] += heap_sites.peak_bytes[row];
    });
  }
  return parts.some((bytes) => bytes > 0) ? parts : null;
}

function Owners() {
  const { scope } = useSession();
  const parts = useMemo(() => peakByOwner(scope), [scope]);
  const colors = ["series-3", "series-2", "runtime", "series-7"];
  return (
    parts && (
      <Card title="Whose native memory" more="At the peak">
        <SplitBar
          parts={parts
            .map((bytes, owner) => ({ label: OWNER_LABELS[owner], bytes, color: colors[owner] }))
            .slice(0, parts.at(-1) ? undefined : -1)}
        />
      </Card>
    )
  );
}

const TITLES: Partial<Record<MetricId, string>> = {
  peak: "Held at the peak",
  unfreed: "Unfreed at the end",
  count: "Most allocations",
  leaked_by_runtime: "Leaked by the runtime itself",
  calls: "Most calls",
  managed: "Managed allocations (estimated)",
};

function TopSites({ by, lines }: { by: MetricId; lines: SiteRows }) {
  const { scope } = useSession();
  const { kind, unit, label } = METRICS[by];
  const bySite = scope.weights(by);
  const list = useMemo(() => (kind === "heap_sites" ? lines : new SiteRows(null, bySite)), [lines, bySite]);
  const weights = list.sum(bySite);
  const rows = useMemo(
    () => (by === "leaked" ? worstLeaks(scope, list, TOP_SITES) : heaviest(weights, TOP_SITES)),
    [weights],
  );
  const sort = by === "leaked_by_runtime" ? "leaked" : by;
  const table = {
    view: kind === "call_sites" ? "calls" : "sites",
    kind,
    sort,
    by: sort,
    group: "",
  };
  const isIndirect = (row: number) =>
    by === "leaked" && scope.hasIndirectLeaks && list.sum(scope.weights("direct"))[row] === 0;
  return (
    <Card
      title={
        by === "peak" && scope.processes.length > 1 ? "Held at each process's peak, added up" : (TITLES[by] ?? label)
      }
      more={rows.length > 0 && <Link to={table}>All sites</Link>}
    >
      {rows.length === 0 && <Nothing by={by} />}
      {rows.map((row) => (
        <Link key={row} to={{ ...table, pick: `${row}` }} class="top-site">
          <SiteName
            kind={kind}
            site={list.leader(row, bySite)}
            stacks={list.stacksIn(row)}
            tag={isIndirect(row) ? "indirect" : ""}
          />
          <Amount value={weights[row]} unit={unit} />
          <Share part={weights[row]} whole={scope.total(by)} />
        </Link>
      ))}
    </Card>
  );
}
