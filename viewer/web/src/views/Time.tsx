import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { indexIn } from "../app/state";
import { type Growth, type Held, History } from "../model/history";
import type { Model } from "../model/model";
import type { Process } from "../profile/schema";
import { Amount, Empty, Link } from "../widgets/basics";
import { Chart, type Plot, type Range, type Series } from "../widgets/Chart";
import { format, formatBytes, processName } from "../widgets/format";
import { SiteDetail, siteColumn, siteTitle } from "../widgets/site";
import { type Column, Table } from "../widgets/Table";
import { encodeRange, peakMark } from "./Timeline";

const LAYERS = 8;

export function Time() {
  const { scope } = useSession();
  if (!scope.largest?.totals.peak_bytes) {
    return <Empty title="No history">No memory was allocated here.</Empty>;
  }
  return <HeapOverTime process={scope.largest} />;
}

function stackedPlot(model: Model, history: History, sites: number[], process: Process): Plot {
  const { moments } = history;
  let values = moments.map(() => 0);
  const layers = sites.map((site, layer): Series => {
    const readings = moments.map(({ listed }) => listed.get(site)?.bytes ?? 0);
    values = values.map((below, at) => below + readings[at]);
    return {
      label: siteTitle(model, { kind: "heap_sites", site }),
      color: `series-${layer}`,
      fill: "ff",
      values,
      readings,
    };
  });
  const heap = moments.map((moment) => moment.heap);
  const readings = heap.map((all, at) => all - values[at]);
  layers.push({ label: "all others", color: "runtime", fill: "80", values: heap, readings });
  const seconds = moments.map((moment) => moment.seconds);
  // Each area reaches down to zero, so the highest is painted first.
  return { seconds, series: layers.reverse(), format: formatBytes, binary: true, mark: peakMark(process) };
}

function HeapOverTime({ process }: { process: Process }) {
  const { model, scope, search, state, go } = useSession();
  const history = useMemo(() => new History(scope, process), [scope]);
  const { moments } = history;
  const include = (site: number) => search?.sites("heap_sites")[site] !== 0;
  const sites = useMemo(() => history.largest(LAYERS, include), [history, search]);
  const plot = useMemo(() => stackedPlot(model, history, sites, process), [sites]);

  const asked = /^([\d.]+)-([\d.]+)$/.exec(state.range)?.slice(1).map(Number);
  // Most programs free everything at the end, so the climb says more than the whole run does.
  const highest = moments.reduce((best, { heap }, at) => (heap > moments[best].heap ? at : best), 0);
  const [from, to] = asked?.map((seconds) => history.nearest(seconds)).sort((a, b) => a - b) ?? [0, highest];
  const range: Range = [moments[from].seconds, moments[to].seconds];
  const select = (range: Range) => go({ range: encodeRange(range), pick: "" });
  const { rows, columns } = useMemo(() => {
    const changed = history.growth(from, to).filter((row) => include(row.site) && row.after.least !== row.before.least);
    const growth = new Map(changed.map((row) => [row.site, row]));
    const figure = (id: "before" | "after" | "change", title: string): Column => {
      const held = (site: number) => (growth.get(site) as Growth)[id];
      const cell = (site: number) => <Bounds held={held(site)} change={id === "change"} />;
      return { id, title, unit: "bytes", width: 120, minor: id !== "change", value: (site) => held(site).least, cell };
    };
    const layer = (site: number) => {
      const color = sites.includes(site) ? `series-${sites.indexOf(site)}` : "runtime";
      return <i class="layer" style={{ background: `var(--${color})` }} />;
    };
    const columns = [{ id: "layer", title: "", width: 24, cell: layer }, siteColumn(model, "heap_sites")];
    columns.push(figure("before", "Before"), figure("after", "After"), figure("change", "Growth"));
    return { rows: [...growth.keys()], columns };
  }, [history, from, to, sites]);

  const endpoint = (label: string, end: 0 | 1) => (
    <input
      type="number"
      aria-label={label}
      min={0}
      step="any"
      value={Number(range[end].toFixed(6))}
      onChange={(event) => select(range.with(end, event.currentTarget.valueAsNumber || 0) as Range)}
    />
  );
  const pick = indexIn(state.pick, model.sites.heap_sites.count);
  return (
    <div class="panes">
      <div class="pane">
        <div class="above">
          <h2>
            The largest sites of {processName(process)}{" "}
            <span class="muted">Drag across a range to see who grew in it.</span>
          </h2>
          <Chart plot={plot} height={260} range={asked && range} onSelect={select} />
          <p class="range">
            From {endpoint("From", 0)} to {endpoint("To", 1)} s{!asked && ", the peak,"} the heap changed by{" "}
            <Amount value={moments[to].heap - moments[from].heap} unit="bytes" change />{" "}
            {asked && <Link to={{ range: "" }}>Clear the range</Link>}
          </p>
        </div>
        {rows.length > 0 ? (
          <Table rows={rows} columns={columns} sort="change" selectable />
        ) : (
          <Empty title="None of the largest sites changed">Try a wider range.</Empty>
        )}
      </div>
      {pick !== null && (
        <SiteDetail kind="heap_sites" site={pick} by={scope.weights("peak")[pick] ? "peak" : "count"} />
      )}
    </div>
  );
}

/** An amount that may be known only within bounds. It shows the one that says more. */
function Bounds({ held: { least, most }, change }: { held: Held; change: boolean }) {
  if (least === most) return <Amount value={least} unit="bytes" change={change} />;
  const upper = change ? most <= 0 : least === 0;
  return (
    <span
      title={`Between ${format(least, "bytes")} and ${format(most, "bytes")}: a sample lists only the largest sites`}
    >
      {upper ? "≤ " : "≥ "}
      <Amount value={upper ? most : least} unit="bytes" change={change} />
    </span>
  );
}
