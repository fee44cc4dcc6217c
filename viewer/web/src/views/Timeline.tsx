import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import type { Process } from "../profile/schema";
import { Empty } from "../widgets/basics";
import { Chart, type Plot, type Range, type Series } from "../widgets/Chart";
import { formatBytes, formatRate } from "../widgets/format";

export function encodeRange(range: Range): string {
  return range.map((seconds) => Math.max(0, seconds).toFixed(6)).join("-");
}

export function peakMark(process: Process): Plot["mark"] {
  const { peak_bytes } = process.totals;
  return peak_bytes > 0 ? { seconds: process.peak_ns / 1e9, label: `peak ${formatBytes(peak_bytes)}` } : undefined;
}

function plotsOf(process: Process): { memory: Plot; rate: Plot } {
  const { timeline } = process;
  const starts = Array.from(timeline.time_ns, (time) => time / 1e9);
  const seconds = [...starts, Math.max(process.end_ns / 1e9, starts[starts.length - 1])];
  // The last bucket gets a second point, where it ends.
  const closed = (values: Series["values"]) => [...values, values[values.length - 1]];
  const readings = (label: string, color: string, column: ArrayLike<number>): Series[] => {
    let last: number | null = null;
    // Zero means that the bucket has no reading, so the one before still stands.
    const values = Array.from(column, (value) => {
      last = value || last;
      return last;
    });
    return last ? [{ label, color, values: closed(values) }] : [];
  };
  const perSecond = starts.map((start, at) =>
    seconds[at + 1] > start ? timeline.allocations[at] / (seconds[at + 1] - start) : 0,
  );
  const series = [
    { label: "Heap", color: "series-0", fill: "30", values: closed(Array.from(timeline.heap_bytes)) },
    ...readings("RSS", "series-1", timeline.rss_bytes),
    ...readings("GC heap", "series-3", timeline.gc_bytes),
  ];
  const rate = { label: "Allocation rate", color: "series-2", fill: "30", values: closed(perSecond) };
  return {
    memory: { seconds, series, format: formatBytes, binary: true, stepped: true, mark: peakMark(process) },
    rate: { seconds, series: [rate], format: formatRate, stepped: true },
  };
}

export function Timeline({ process }: { process: Process }) {
  const { go } = useSession();
  const { memory, rate } = useMemo(() => plotsOf(process), [process]);
  if (process.timeline.rows === 0) return <Empty title="No timeline">Nothing was recorded over time.</Empty>;
  const onSelect = (range: Range) => go({ view: "time", range: encodeRange(range) });
  return (
    <>
      <Chart plot={memory} height={160} onSelect={onSelect} />
      <Chart plot={rate} height={90} onSelect={onSelect} />
    </>
  );
}
