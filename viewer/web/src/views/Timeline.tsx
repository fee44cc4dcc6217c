import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { secondsIn } from "../model/history";
import type { Process } from "../profile/schema";
import { Empty } from "../widgets/basics";
import { Chart, type Plot, type Range, type Series } from "../widgets/Chart";
import { formatBytes, formatRate } from "../widgets/format";
import { marksOf } from "./marks";
import { Nothing } from "./Nothing";

const RATE_STEPS = 150;

export function encodeRange(range: Range): string {
  return range.map((seconds) => Math.max(0, seconds).toFixed(6)).join("-");
}

export function peakMark(process: Process): Plot["peak"] {
  const { peak_bytes } = process.totals;
  return peak_bytes > 0
    ? { seconds: secondsIn(process, process.peak_ns), label: `peak ${formatBytes(peak_bytes)}` }
    : undefined;
}

/** The last step gets a second point, where it ends. */
const closed = (values: Series["values"]) => [...values, values[values.length - 1]];

function memoryPlot(process: Process): Plot {
  const { timeline } = process;
  const readings = (label: string, color: string, column: ArrayLike<number>): Series[] => {
    let last: number | null = null;
    // Zero means that the bucket has no reading, so the one before still stands.
    const values = Array.from(column, (value) => {
      last = value || last;
      return last;
    });
    return last ? [{ label, color, values: closed(values) }] : [];
  };
  const series = [
    { label: "Heap", color: "series-0", fill: "30", values: closed(Array.from(timeline.heap_bytes)) },
    ...readings("RSS", "series-1", timeline.rss_bytes),
    ...readings("GC heap", "series-3", timeline.gc_bytes),
  ];
  const seconds = [...Array.from(timeline.time_ns), endOf(process)].map((time) => secondsIn(process, time));
  return { seconds, series, format: formatBytes, binary: true, stepped: true, peak: peakMark(process) };
}

/** In equal steps of whole buckets: by single buckets, one burst of microseconds would flatten all the rest. */
function ratePlot(process: Process): Plot {
  const { time_ns, allocations, rows } = process.timeline;
  const [start, end] = [time_ns[0], endOf(process)];
  let bucket = end - start;
  for (let at = 1; at < rows; at++) bucket = Math.min(bucket, Math.max(1, time_ns[at] - time_ns[at - 1]));
  const step = bucket * Math.ceil((end - start) / RATE_STEPS / bucket);
  const edges = Array.from({ length: Math.ceil((end - start) / step) }, (_, at) => start + at * step).concat(end);
  const counts = edges.slice(1).map(() => 0);
  for (let at = 0; at < rows; at++) counts[Math.floor((time_ns[at] - start) / step)] += allocations[at];
  const values = closed(counts.map((count, at) => (count * 1e9) / (edges[at + 1] - edges[at])));
  const series = [{ label: "Allocation rate", color: "series-2", fill: "30", values }];
  return { seconds: edges.map((time) => secondsIn(process, time)), series, format: formatRate, stepped: true };
}

function endOf({ timeline, end_ns }: Process): number {
  return Math.max(end_ns, timeline.time_ns[timeline.rows - 1] + 1);
}

export function Timeline({ process }: { process: Process }) {
  const { model, series, go } = useSession();
  const plots = useMemo(
    () =>
      process.timeline.rows > 0 && [
        { ...memoryPlot(process), marks: marksOf(process, model, series) },
        ratePlot(process),
      ],
    [process],
  );
  if (process.untraced && process.totals.allocations === 0) return <Nothing by="peak" />;
  if (!plots) return <Empty title="No timeline">Nothing was recorded over time.</Empty>;
  const onSelect = (range: Range) => go({ view: "time", range: encodeRange(range) });
  return (
    <>
      <Chart plot={plots[0]} height={160} onSelect={onSelect} />
      <Chart plot={plots[1]} height={90} onSelect={onSelect} />
    </>
  );
}
