import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { indexIn } from "../app/state";
import { type Held, History, type Spike } from "../model/history";
import { heaviest, Scope } from "../model/scope";
import type { Process } from "../profile/schema";
import { Amount, Empty, ExactAmount, Figures, Link } from "../widgets/basics";
import { Chart, type Mark, type Range } from "../widgets/Chart";
import { format, formatBytes, formatTime, plural, processName, threadName } from "../widgets/format";
import { LAYERS, layerColumn, SiteDetail, SiteName, siteColumn, siteTitles } from "../widgets/site";
import { type Column, Table } from "../widgets/Table";
import { marksOf } from "./marks";
import { Nothing } from "./Nothing";
import { stackedPlot } from "./stacked_plot";
import { encodeRange, peakMark } from "./Timeline";

const MOST_MARKS = 300;
const MOST_SUSPECTS = 5;
const FIGURES = [
  ["before", "Before"],
  ["after", "After"],
  ["change", "Change"],
] as const;

export function Time() {
  const { scope } = useSession();
  return scope.largest?.totals.peak_bytes ? <HeapOverTime process={scope.largest} /> : <Nothing by="peak" />;
}

function HeapOverTime({ process }: { process: Process }) {
  const { model, series, scope, search, state, go } = useSession();
  const history = useMemo(() => new History(scope, process), [scope]);
  const { moments } = history;
  const include = (site: number) => search?.sites("heap_sites")[site] !== 0;
  const sites = useMemo(() => history.largest(LAYERS, include), [history, search]);
  const thread = scope.thread === null ? "" : `thread ${threadName(process.threads[scope.thread])} in `;
  const heapName = thread ? "the heap of all threads" : "the whole heap";
  const plot = useMemo(
    () => ({
      ...stackedPlot(history, sites, siteTitles(model, "heap_sites", sites), heapName),
      peak: peakMark(process),
      marks: marksOf(process, model, series),
    }),
    [sites],
  );

  const asked = /^(\d+\.?\d*)-(\d+\.?\d*)$/
    .exec(state.range)
    ?.slice(1)
    .map(Number)
    .sort((a, b) => a - b) as Range | undefined;
  // Most programs free everything at the end, so the climb says more than the whole run does.
  const highest = moments.reduce((best, { heap }, at) => (heap > moments[best].heap ? at : best), 0);
  const { from, to, spike } = asked ? history.compared(...asked) : { from: 0, to: highest, spike: null };
  const range: Range = [moments[from].seconds, moments[to].seconds];
  const select = (range: Range) => go({ range: encodeRange(range), pick: "" });
  const { rows, columns } = useMemo(() => {
    const figure = ([id, title]: (typeof FIGURES)[number]): Column => {
      const change = id === "change";
      const held = (site: number) => history.growth(from, to, site)[id];
      const cell = (site: number) => <Bounds held={held(site)} change={change} />;
      return {
        id,
        title,
        unit: "bytes",
        width: 120,
        change,
        minor: !change,
        value: (site) => surest(held(site)),
        cell,
      };
    };
    const columns = [layerColumn(sites), siteColumn(model, "heap_sites")];
    return { rows: history.changed(from, to).filter(include), columns: columns.concat(FIGURES.map(figure)) };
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
  const picked = pick !== null && rows.includes(pick) && history.growth(from, to, pick);
  const unlisted = Math.max(moments[from].unlisted, moments[to].unlisted);
  return (
    <div class="panes">
      <div class="pane">
        <div class="above">
          <h2>
            The largest sites of {thread}
            {processName(process)} <span class="muted">Drag across a range to see who grew in it.</span>
          </h2>
          <Chart plot={plot} height={260} range={asked && (spike ? asked : range)} onSelect={select} />
          <p class="range">
            Between the samples at {endpoint("From", 0)} and {endpoint("To", 1)} s{asked ? "," : ", the peak,"}{" "}
            {heapName} changed by <Amount value={moments[to].heap - moments[from].heap} unit="bytes" change />{" "}
            {asked && <Link to={{ range: "" }}>Clear the range</Link>}
          </p>
          {unlisted > 0 && (
            <p class="muted">
              Up to {formatBytes(unlisted)} were in sites that are each too small for a sample to list.
            </p>
          )}
          {spike && <SpikeNote spike={spike} start={range[0]} process={process} />}
          {plot.marks.length > 0 && <Marks marks={plot.marks} />}
        </div>
        {rows.length > 0 ? (
          <Table rows={rows} columns={columns} sort="change" selectable />
        ) : (
          !spike && (
            <Empty title={`None of the largest sites ${search ? "that match " : ""}changed`}>Try a wider range.</Empty>
          )
        )}
      </div>
      {pick !== null && (
        <SiteDetail kind="heap_sites" site={pick} by={scope.weights("peak")[pick] ? "peak" : "count"}>
          {picked && (
            <Figures
              items={FIGURES.map(([id, title]) => [
                title,
                <Bounds key={id} held={picked[id]} change={id === "change"} As={ExactAmount} />,
              ])}
            />
          )}
        </SiteDetail>
      )}
    </div>
  );
}

/** The chart has room for only some labels, and the keyboard reaches none there. */
function Marks({ marks }: { marks: Mark[] }) {
  return (
    <details class="marks">
      <summary>
        {plural(marks.length, "mark")}
        {marks.length > MOST_MARKS && `, of which these are the first ${MOST_MARKS}`}.{" "}
        <span class="muted">Pick one to see who grew since the one before.</span>
      </summary>
      <ol>
        {marks.slice(0, MOST_MARKS).map(({ seconds, label, heap_bytes }, at) => (
          <li key={at}>
            <span>{formatTime(seconds * 1e9)}</span>
            <span>{heap_bytes !== undefined && <Amount value={heap_bytes} unit="bytes" />}</span>
            <Link to={{ range: encodeRange([marks[at - 1]?.seconds ?? 0, seconds]), pick: "" }}>
              {label || "(no label)"}
            </Link>
          </li>
        ))}
      </ol>
    </details>
  );
}

function SpikeNote({ spike, start, process }: { spike: Spike; start: number; process: Process }) {
  const { model, scope } = useSession();
  const allocated = useMemo(() => new Scope(model, [process], scope.thread).weights("bytes"), [scope]);
  const rose = (
    <>
      At {formatTime(spike.seconds * 1e9)} the heap rose to <Amount value={spike.heap} unit="bytes" />.
    </>
  );
  if (spike.moment !== undefined) {
    return (
      <p class="diagnosis spike">
        {rose} <Link to={{ range: encodeRange([start, spike.seconds]) }}>Show who grew until then</Link>
      </p>
    );
  }
  const suspects = heaviest(allocated, MOST_SUSPECTS).filter((site) => allocated[site] >= spike.rise / 2);
  return (
    <div class="diagnosis spike">
      {rose} No sample caught that, so the sites that held it were not recorded.
      {suspects.length > 0 && " These allocated enough, over the whole run, to have held most of it:"}
      {suspects.map((site) => (
        <Link key={site} to={{ pick: `${site}` }} class="top-site">
          <SiteName kind="heap_sites" site={site} />
          <Amount value={allocated[site]} unit="bytes" />
        </Link>
      ))}
    </div>
  );
}

/** The value nearest to zero that the bounds allow. */
const surest = ({ least, most }: Held) => Math.min(Math.max(0, least), most);

/** An amount that may be known only within bounds. It shows the one that says more. */
function Bounds({ held: { least, most }, change, As = Amount }: { held: Held; change: boolean; As?: typeof Amount }) {
  if (least === most) return <As value={least} unit="bytes" change={change} />;
  const upper = change ? most <= 0 : least === 0;
  return (
    <span
      title={`Between ${format(least, "bytes")} and ${format(most, "bytes")}: a sample lists only the largest sites`}
    >
      {upper ? "≤ " : "≥ "}
      <As value={upper ? most : least} unit="bytes" change={change} />
    </span>
  );
}
