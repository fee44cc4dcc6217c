import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { type Change, indexIn, POINTERS } from "../app/state";
import { groupsOf, SiteRows } from "../model/groups";
import { METRICS } from "../model/metrics";
import type { Model } from "../model/model";
import { firstRows, sum } from "../model/scope";
import { momentOf, type SeriesPoint, seriesPoints } from "../model/series";
import type { Profile } from "../profile/schema";
import { Empty, ExactAmount, Figures } from "../widgets/basics";
import { Chart, type Series as Layer, type Plot, type Range } from "../widgets/Chart";
import { MetricChoice } from "../widgets/controls";
import { format, formatTime, processName } from "../widgets/format";
import { LAYERS, layerColumn, SiteDetail, siteColumn, siteTitles } from "../widgets/site";
import { type Column, figureColumn, Table } from "../widgets/Table";

/** What a step to another profile of the series leaves behind. */
export const AFRESH: Change = Object.fromEntries(POINTERS.map((key) => [key, ""]));

/** Chooses the profile of a series that the other views show, and one to compare it with. */
export function SeriesBar({ series, at, since }: { series: Model; at: number; since: number | null }) {
  const { go } = useSession();
  const [first] = series.profiles;
  const options = series.profiles.map((profile, index) => (
    <option key={index} value={index}>
      {index + 1}: {formatTime((momentOf(profile) - first.start_unix_ms) * 1e6)}
      {profile.snapshot ? "" : ", the end"}
      {profile.processes[0] && `, ${processName(profile.processes[0])}`}
    </option>
  ));
  return (
    <section class="toolbar series" aria-label="Series">
      <label>
        Showing{" "}
        <select value={at} onChange={(event) => go({ ...AFRESH, at: event.currentTarget.value })}>
          {options}
        </select>
      </label>
      <label>
        compared with{" "}
        <select value={since ?? ""} onChange={(event) => go({ ...AFRESH, since: event.currentTarget.value })}>
          <option value="">nothing</option>
          {options}
        </select>
      </label>
    </section>
  );
}

/** How each line's figure moves from one profile of a series to the next. */
export function Series() {
  const { model, by, state } = useSession();
  const chosen: Profile = model.profiles[indexIn(state.at, model.profiles.length) ?? model.profiles.length - 1];
  const points = useMemo(() => seriesPoints(model, chosen), [model, chosen]);
  const problem =
    points.length < 2
      ? "No other profile of the series is of this process."
      : !points.every(({ scope }) => scope.knows(by)) &&
        `The figure “${METRICS[by].label}” is not known in every profile.`;
  return (
    <>
      <div class="toolbar">
        <MetricChoice />
      </div>
      {problem ? <Empty title="Nothing to compare">{problem}</Empty> : <Trends points={points} />}
    </>
  );
}

function trendPlot(
  points: SeriesPoint[],
  titles: string[],
  layers: number[][],
  whole: number[],
  show: Plot["format"],
): Plot {
  let values = points.map(() => 0);
  const stacked = layers.map((own, layer): Layer => {
    values = values.map((below, at) => below + own[at]);
    return { label: titles[layer], color: `series-${layer}`, fill: "ff", values, reading: (at) => show(own[at]) };
  });
  stacked.push({ label: "all", color: "runtime", fill: "80", values: whole, reading: (at) => show(whole[at]) });
  return {
    seconds: points.map(({ seconds }) => seconds),
    // Each area reaches down to zero, so the highest is painted first.
    series: stacked.reverse(),
    format: show,
    marks: points.map(({ seconds, index }) => ({ seconds, label: `${index + 1}` })),
  };
}

function Trends({ points }: { points: SeriesPoint[] }) {
  const { model, by, search, state, go } = useSession();
  const { kind, unit } = METRICS[by];
  const { list, rows, siteOf, columns, plot } = useMemo(() => {
    const bySite = points.map(({ scope }) => scope.weights(by));
    const ever = bySite.reduce((total, weights) => total.map((value, site) => value + weights[site]));
    const list = new SiteRows(kind === "heap_sites" ? groupsOf(model, "line") : null, search?.keep(kind, ever) ?? ever);
    const byRow = bySite.map((weights) => list.sum(weights));
    const [first, last] = [byRow[0], byRow[byRow.length - 1]];
    const change = last.map((value, row) => value - first[row]);
    const rises = (row: number) => byRow.filter((values, at) => at > 0 && values[row] > byRow[at - 1][row]).length;
    const siteOf = (row: number) => list.leader(row, ever);
    const size = list.sum(ever);
    const drawn = firstRows(
      list.rows,
      LAYERS,
      (a, b) => Math.abs(change[b]) - Math.abs(change[a]) || size[b] - size[a],
    );
    const columns: Column[] = [
      layerColumn(drawn),
      siteColumn(model, kind, siteOf, list),
      { ...figureColumn("before", "First", unit, first), minor: true },
      { ...figureColumn("after", "Last", unit, last), minor: true },
      { ...figureColumn("change", "Change", unit, change), change: true },
      {
        id: "rises",
        title: "Rose in",
        hint: "The steps of the series in which it grew",
        unit: "count",
        minor: true,
        value: rises,
        cell: (row) => `${rises(row)} of ${points.length - 1}`,
      },
    ];
    const layers = drawn.map((row) => byRow.map((values) => values[row]));
    const titles = siteTitles(model, kind, drawn.map(siteOf));
    const plot = trendPlot(points, titles, layers, bySite.map(sum), (value) => format(value, unit));
    return { list, rows: list.rows, siteOf, columns, plot: { ...plot, binary: unit === "bytes" } };
  }, [points, by, search]);

  const compare = (range: Range) => {
    const from = points.findLast(({ seconds }) => seconds <= range[0]) ?? points[0];
    const to = points.find(({ seconds }) => seconds >= range[1]) ?? points[points.length - 1];
    go({ ...AFRESH, view: "sites", since: `${from.index}`, at: `${to.index}` });
  };
  const pick = indexIn(state.pick, list.count);
  const { largest } = points[points.length - 1].scope;
  return (
    <div class="panes">
      <div class="pane">
        <div class="above">
          <h2>
            {points.length} profiles{largest && ` of ${processName(largest)}`}{" "}
            <span class="muted">Drag across a range to compare the two around it.</span>
          </h2>
          <Chart plot={plot} height={240} onSelect={compare} />
        </div>
        {rows.length > 0 ? (
          <Table rows={rows} columns={columns} sort="change" selectable />
        ) : (
          <Empty title="No site has any of this figure" />
        )}
      </div>
      {pick !== null && (
        <SiteDetail kind={kind} site={siteOf(pick)} isLargest={list.stacksIn(pick) > 1}>
          <Figures
            items={points.map(({ index, scope }) => [
              `Profile ${index + 1}`,
              <ExactAmount key={index} value={list.sum(scope.weights(by))[pick]} unit={unit} />,
            ])}
          />
        </SiteDetail>
      )}
    </div>
  );
}
