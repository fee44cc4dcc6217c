import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { indexIn } from "../app/state";
import { SiteRows } from "../model/groups";
import { METRICS, type MetricId } from "../model/metrics";
import type { Scope } from "../model/scope";
import { lengthOf, type Profile } from "../profile/schema";
import { Amount, ExactAmount, Figures, Link } from "../widgets/basics";
import { GroupChoice, MetricChoice, useGroups } from "../widgets/controls";
import { format, formatCommand, formatTime } from "../widgets/format";
import { siteColumn } from "../widgets/site";
import { type Column, figureColumn, Table } from "../widgets/Table";
import { GroupDetail } from "./GroupDetail";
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
  const groups = useGroups(kind);
  const { list, rows, columns, change, size } = useMemo(() => {
    const old = baseline as Scope;
    const [before, after] = [old.weights(by), scope.weights(by)];
    const change = after.map((now, site) => now - before[site]);
    const size = change.map(Math.abs);
    const present = after.map((now, site) => now + before[site]);
    const list = new SiteRows(groups, search?.keep(kind, present) ?? present);
    const known = scope.knows(by) && old.knows(by);
    const columns: Column[] = [
      siteColumn(model, kind, (row) => list.leader(row, size), list),
      { ...figureColumn("before", "Old", unit, list.sum(before)), minor: true },
      { ...figureColumn("after", "New", unit, list.sum(after)), minor: true },
      { ...figureColumn("change", "Change", unit, list.sum(change)), change: true },
    ];
    // A group stays listed if memory only moved between its stacks.
    const moved = list.sum(size);
    return { list, rows: list.rows.filter((row) => known && moved[row] !== 0), columns, change, size };
  }, [scope, baseline, by, search, groups]);
  const pick = indexIn(state.pick, list.count);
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
        {kind === "heap_sites" && <GroupChoice />}
      </div>
      <div class="panes">
        <div class="pane">
          {rows.length > 0 ? <Table rows={rows} columns={columns} sort="change" selectable /> : <Nothing by={by} />}
        </div>
        {pick !== null && (
          <GroupDetail kind={kind} list={list} row={pick} weights={size} amounts={change} by={by} drawnBy={by}>
            {rows.includes(pick) && <Figures items={figures(pick)} />}
          </GroupDetail>
        )}
      </div>
    </>
  );
}
