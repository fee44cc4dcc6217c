import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { indexIn } from "../app/state";
import { METRICS, type MetricId } from "../model/metrics";
import { indicesWhere, type Scope } from "../model/scope";
import { Amount, Link } from "../widgets/basics";
import { MetricChoice } from "../widgets/controls";
import { format, formatCommand } from "../widgets/format";
import { SiteDetail, siteColumn } from "../widgets/site";
import { figureColumn, Table } from "../widgets/Table";
import { Nothing, SAMPLED } from "./Nothing";

const TOTALS: MetricId[] = ["peak", "unfreed", "leaked", "count", "bytes", "temporary"];

/** The two profiles of a diff, and how each total moved. */
export function DiffSummary({ baseline }: { baseline: Scope }) {
  const { scope, model } = useSession();
  const side = (name: string, { processes: [first] }: Scope, index: number) => (
    <p>
      <b>{name}</b> <span class="code">{first && formatCommand(first)}</span>{" "}
      <span class="muted">{new Date(model.profiles[index].start_unix_ms).toLocaleString()}</span>
    </p>
  );
  return (
    <div class="diff-summary">
      {side("Old", baseline, 0)}
      {side("New", scope, 1)}
      <div class="totals">
        {TOTALS.map((by) => {
          const { label, unit } = METRICS[by];
          const known = scope.knows(by) && baseline.knows(by);
          const why = by === "leaked" ? "not scanned in both" : SAMPLED;
          const [before, after] = [baseline.total(by), scope.total(by)];
          return (
            <Link key={by} to={{ by }} class={`total total-${by}`}>
              <span>{by === "peak" && scope.processes.length > 1 ? "Sum of peaks" : label}</span>
              {known ? <Amount value={after - before} unit={unit} change /> : <b class="zero">unknown</b>}
              <span class="muted">{known ? `${format(before, unit)} → ${format(after, unit)}` : why}</span>
            </Link>
          );
        })}
      </div>
    </div>
  );
}

/** The sites whose figure differs between the two profiles. */
export function Changes() {
  const { model, scope, baseline, by, search, state } = useSession();
  const { kind, unit } = METRICS[by];
  const { rows, columns } = useMemo(() => {
    const old = baseline as Scope;
    const [before, after] = [old.weights(by), scope.weights(by)];
    const change = after.map((now, site) => now - before[site]);
    const matched = search?.sites(kind);
    const known = scope.knows(by) && old.knows(by);
    const columns = [
      siteColumn(model, kind),
      { ...figureColumn("before", "Old", unit, before), minor: true },
      { ...figureColumn("after", "New", unit, after), minor: true },
      { ...figureColumn("change", "Change", unit, change), change: true },
    ];
    return {
      rows: indicesWhere(change.length, (site) => known && change[site] !== 0 && matched?.[site] !== 0),
      columns,
    };
  }, [scope, baseline, by, search]);
  const pick = indexIn(state.pick, model.sites[kind].count);
  return (
    <>
      <div class="toolbar">
        <MetricChoice />
      </div>
      <div class="panes">
        <div class="pane">
          {rows.length > 0 ? <Table rows={rows} columns={columns} sort="change" selectable /> : <Nothing by={by} />}
        </div>
        {pick !== null && <SiteDetail kind={kind} site={pick} by={by} />}
      </div>
    </>
  );
}
