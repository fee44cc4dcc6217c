import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { indexIn } from "../app/state";
import { METRICS, type MetricId } from "../model/metrics";
import { indicesWhere, type Scope } from "../model/scope";
import { lengthOf, type Profile } from "../profile/schema";
import { Amount, ExactAmount, Figures, Link } from "../widgets/basics";
import { MetricChoice } from "../widgets/controls";
import { format, formatCommand, formatTime } from "../widgets/format";
import { SiteDetail, siteColumn } from "../widgets/site";
import { type Column, figureColumn, Table } from "../widgets/Table";
import { Nothing, SAMPLED } from "./Nothing";

const TOTALS: MetricId[] = ["peak", "unfreed", "leaked", "count", "bytes", "temporary"];

/** What tells a profile from another. Snapshots of one run share its start, so each goes by its own moment. */
export function ProfileLabel({ profile }: { profile: Profile }) {
  const { file, snapshot, start_unix_ms, processes } = profile;
  const age = snapshot ? lengthOf(profile) : 0;
  return (
    <span class="profile">
      {file && <strong>{file} </strong>}
      <span class="muted">
        {new Date(start_unix_ms + age / 1e6).toLocaleString()}
        {snapshot && `, ${formatTime(age)} into the run`}
      </span>{" "}
      <span class="code">{processes[0] && formatCommand(processes[0])}</span>
    </span>
  );
}

/** The two profiles of a diff, and how each total moved. */
export function DiffSummary({ baseline, onSwap }: { baseline: Scope; onSwap: () => void }) {
  const { scope, model } = useSession();
  return (
    <section class="diff-summary" aria-label="Both profiles">
      <button type="button" onClick={onSwap}>
        Swap
      </button>
      {model.profiles.map((profile, index) => (
        <p key={index}>
          <b>{index === 0 ? "Old" : "New"}</b> <ProfileLabel profile={profile} />
        </p>
      ))}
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
    </section>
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
    const columns: Column[] = [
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
  const figures = (site: number) =>
    columns
      .slice(1)
      .map(({ id, title, value, change }): [string, ComponentChildren] => [
        title,
        <ExactAmount key={id} value={value?.(site) as number} unit={unit} change={change} />,
      ]);
  return (
    <>
      <div class="toolbar">
        <MetricChoice />
      </div>
      <div class="panes">
        <div class="pane">
          {rows.length > 0 ? <Table rows={rows} columns={columns} sort="change" selectable /> : <Nothing by={by} />}
        </div>
        {pick !== null && (
          <SiteDetail kind={kind} site={pick} by={by}>
            {rows.includes(pick) && <Figures items={figures(pick)} />}
          </SiteDetail>
        )}
      </div>
    </>
  );
}
