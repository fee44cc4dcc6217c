import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { METRICS, type MetricId } from "../model/metrics";
import { OWNERS, splitByOwner } from "../model/owners";
import { countNonzero, heaviest, type Scope } from "../model/scope";
import { Amount, Card, Link, Share, SplitBar } from "../widgets/basics";
import { formatCommand, formatEnding, formatShare, formatTime, plural, processName } from "../widgets/format";
import { SiteName } from "../widgets/site";
import { Findings } from "./Findings";
import { Nothing, SAMPLED, whyLeaksUnknown } from "./Nothing";
import { Timeline } from "./Timeline";

const TOP_SITES = 6;

export function Overview() {
  const { model, scope } = useSession();
  const [profile] = model.profiles;
  const [first] = scope.processes;
  if (!scope.largest) return <Nothing by="count" />;
  const end = scope.processes.reduce((latest, process) => Math.max(latest, process.end_ns), first.start_ns);
  const many = scope.processes.length > 1;
  const facts = [
    many ? plural(scope.processes.length, "process", "processes") : `pid ${first.pid}`,
    plural(scope.threads.length, "thread"),
    formatTime(end - first.start_ns),
    formatEnding(scope.processes.findLast((process) => process.pid === first.pid) ?? first),
    profile.host,
    profile.start_unix_ms > 0 && new Date(profile.start_unix_ms).toLocaleString(),
  ];
  const lists: MetricId[] = ["unfreed", "count"];
  if (scope.total("leaked") > 0) lists.unshift("leaked");
  for (const extra of ["calls", "managed"] as const) if (scope.total(extra) > 0) lists.push(extra);
  return (
    <div class="page">
      <div class="heading">
        <h1 class="code">{formatCommand(first)}</h1>
        <p class="muted">{facts.filter(Boolean).join(" · ")}</p>
      </div>
      <Totals scope={scope} />
      <Findings />
      <div class="grid">
        <Card
          title={many || scope.thread !== null ? `Memory of ${processName(scope.largest)}` : "Memory over time"}
          more="Drag to see who grew"
        >
          <Timeline process={scope.largest} />
        </Card>

        <TopSites by="peak" />
        <Owners />
        {lists.map((by) => (
          <TopSites key={by} by={by} />
        ))}
      </div>
    </div>
  );
}

function Totals({ scope }: { scope: Scope }) {
  const many = scope.processes.length > 1;
  const blocks = (id: MetricId) => `in ${plural(scope.total(id), "block")}`;
  const unscanned = scope.unscanned.length;
  return (
    <div class="totals">
      {many && scope.largest ? (
        <Total by="peak" label="Highest peak" value={scope.largest.totals.peak_bytes}>
          in {processName(scope.largest)}
        </Total>
      ) : (
        <Total by="peak">
          {scope.thread !== null && "this thread's part, "}at {formatTime(scope.processes[0].peak_ns)}
        </Total>
      )}
      <Total by="unfreed">{blocks("unfreed_blocks")}</Total>
      <Total by="leaked">
        {scope.knows("leaked") ? blocks("leaked_blocks") : whyLeaksUnknown(scope)}
        {scope.knows("leaked") && unscanned > 0 && `; ${plural(unscanned, "process", "processes")} not scanned`}
      </Total>
      <Total by="count">from {plural(countNonzero(scope.weights("count")), "site")}</Total>
      <Total by="bytes">over the whole run</Total>
      <Total by="temporary">
        {scope.knows("temporary")
          ? `${formatShare(scope.total("temporary"), scope.total("count"))} of allocations`
          : SAMPLED}
      </Total>
    </div>
  );
}

function Total(props: { by: MetricId; label?: string; value?: number; children: ComponentChildren }) {
  const { scope } = useSession();
  const traced = scope.processes.some((process) => !process.untraced || process.totals.allocations > 0);
  const { by, label = METRICS[by].label, value = scope.total(by), children } = props;
  return (
    <Link
      to={{ view: "flame", by, zoom: "" }}
      class={`total total-${by} ${by === "leaked" && value > 0 ? "alarm" : ""}`}
    >
      <span>{label}</span>
      {traced && scope.knows(by) ? <Amount value={value} unit={METRICS[by].unit} /> : <b class="zero">unknown</b>}
      <span class="muted">{traced ? children : "not traced"}</span>
    </Link>
  );
}

function Owners() {
  const { model, scope } = useSession();
  const parts = useMemo(() => splitByOwner(model, scope.weights("peak")), [scope]);
  const colors = ["series-3", "series-2", "runtime", "series-7"];
  return (
    parts && (
      <Card title="Whose native memory" more="At the peak">
        <SplitBar
          parts={parts
            .map((bytes, owner) => ({ label: OWNERS[owner], bytes, color: colors[owner] }))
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
  calls: "Most calls",
  managed: "Managed allocations (estimated)",
};

function TopSites({ by }: { by: MetricId }) {
  const { scope } = useSession();
  const { kind, unit, label } = METRICS[by];
  const weights = scope.weights(by);
  const sites = useMemo(() => heaviest(weights, TOP_SITES), [weights]);
  const table = { view: kind === "call_sites" ? "calls" : "sites", kind, sort: by };
  return (
    <Card
      title={
        by === "peak" && scope.processes.length > 1 ? "Held at each process's peak, added up" : (TITLES[by] ?? label)
      }
      more={sites.length > 0 && <Link to={table}>All sites</Link>}
    >
      {sites.length === 0 && <Nothing by={by} />}
      {sites.map((site) => (
        <Link key={site} to={{ ...table, pick: `${site}` }} class="top-site">
          <SiteName kind={kind} site={site} />
          <Amount value={weights[site]} unit={unit} />
          <Share part={weights[site]} whole={scope.total(by)} />
        </Link>
      ))}
    </Card>
  );
}
