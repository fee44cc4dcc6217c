import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { styleColor, useSession } from "../app/session";
import { formatTime } from "./format";
import { useSize } from "./size";

export interface Series {
  label: string;
  color: string;
  /** The opacity of the area under the line, in two hex digits. */
  fill?: string;
  values: (number | null)[];
  /** What the legend shows for a point, where `values` are stacked. */
  reading?: (at: number) => string;
}

export interface Mark {
  seconds: number;
  label: string;
  heap_bytes?: number;
}

export interface Plot {
  seconds: number[];
  series: Series[];
  format: (value: number) => string;
  /** Ticks at powers of two. */
  binary?: boolean;
  stepped?: boolean;
  peak?: Mark;
  /** In order of time. */
  marks?: Mark[];
}

export type Range = [from: number, to: number];

interface Props {
  plot: Plot;
  height: number;
  range?: Range;
  onSelect: (range: Range) => void;
}

const FONT = "11px system-ui, sans-serif";
const LABEL_HEIGHT = 13;
const LONGEST_LABEL = 24;
const POWERS_OF_TWO = Array.from({ length: 53 }, (_, power) => 2 ** power);

/** Series over time. Dragging selects a range, and all charts on the page share one cursor. */
export function Chart({ plot, height, range, onSelect }: Props) {
  const { theme } = useSession();
  const element = useRef<HTMLDivElement>(null);
  const chart = useRef<uPlot | null>(null);
  const latest = useRef({ range, onSelect });
  latest.current = { range, onSelect };
  const { width } = useSize(element);

  const showRange = (target: uPlot) => {
    const [left, right] = latest.current.range?.map((seconds) => target.valToPos(seconds, "x")) ?? [0, 0];
    target.setSelect({ left, width: right - left, top: 0, height: target.bbox.height / uPlot.pxRatio }, false);
  };
  useLayoutEffect(() => {
    if (width === 0) return;
    const hooks: uPlot.Hooks.Arrays = {
      ready: [showRange],
      draw: [(target) => drawMarks(target, plot)],
      setSelect: [
        (target) => {
          const { left, width } = target.select;
          if (width > 0) latest.current.onSelect([target.posToVal(left, "x"), target.posToVal(left + width, "x")]);
          showRange(target);
        },
      ],
    };
    const data = [plot.seconds, ...plot.series.map(({ values }) => values)] as uPlot.AlignedData;
    const made = new uPlot({ ...optionsFor(plot), width, height, hooks }, data, element.current as HTMLElement);
    chart.current = made;
    return () => made.destroy();
  }, [plot, width, height, theme]);
  useLayoutEffect(() => {
    if (chart.current?.status) showRange(chart.current);
  });
  return <div class={`chart ${plot.series[0].reading ? "stacked" : ""}`} ref={element} />;
}

const tidy = (text: string) => text.replace(/(\.\d*?)0+ /, "$1 ").replace(". ", " ");

/** With all their digits, which three significant ones would cut in a long run. */
function timeLabels(ticks: number[]): string[] {
  const [scale, unit] = ticks[ticks.length - 1] < 1 ? [1000, "ms"] : [1, "s"];
  return ticks.map((seconds) => `${Number((seconds * scale).toFixed(9))} ${unit}`);
}

function optionsFor({ series, format, binary, stepped, peak, marks }: Plot): Omit<uPlot.Options, "width" | "height"> {
  const axis = {
    font: FONT,
    stroke: styleColor("muted"),
    grid: { stroke: styleColor("grid"), width: 1 },
    ticks: { show: false },
  };
  const time = (seconds: number) => formatTime(seconds * 1e9);
  return {
    padding: [6 + LABEL_HEIGHT * (+!!peak + +!!marks?.length), 24, 0, 0],
    legend: { markers: { width: 0, fill: (_chart, index) => styleColor(series[index - 1].color) } },
    cursor: {
      y: false,
      points: { show: false },
      drag: { x: true, y: false, setScale: false, dist: 3 },
      sync: { key: "time", filters: { pub: (type) => type === "mousemove" || type === "mouseleave" } },
    },
    scales: { x: { time: false }, y: { range: (_chart, _min, max) => [0, Math.max(1, max) * 1.05] } },
    axes: [
      { ...axis, size: 26, space: 90, values: (_chart, ticks) => timeLabels(ticks) },
      {
        ...axis,
        size: 64,
        space: 24,
        ...(binary && { incrs: POWERS_OF_TWO }),
        values: (_chart, ticks) => ticks.map((tick) => tidy(format(tick))),
      },
    ],
    series: [
      { label: "Time", value: (_chart, seconds) => (seconds === null ? "" : time(seconds)) },
      ...series.map(
        ({ label, color, fill, values, reading }): uPlot.Series => ({
          label,
          stroke: styleColor(color),
          fill: fill && styleColor(color) + fill,
          width: reading ? 0.5 : 1.5,
          points: { show: false },
          ...(stepped && { paths: uPlot.paths.stepped?.({ align: 1 }) }),
          value: (_chart, _value, _series, at) => {
            if (at === null || values[at] === null) return "";
            return reading?.(at) ?? format(values[at]);
          },
        }),
      ),
    ],
  };
}

/** Each kind has a row of labels above the plot. A line is left out where it would touch the last, and so is a label. */
function drawMarks(chart: uPlot, { peak, marks = [] }: Plot): void {
  const { ctx, bbox } = chart;
  const ratio = uPlot.pxRatio;
  const drawRow = (row: Mark[], level: number, color: string, dashes: number[]) => {
    ctx.strokeStyle = styleColor(color);
    ctx.fillStyle = styleColor(color);
    ctx.setLineDash(dashes.map((dash) => dash * ratio));
    const y = bbox.top - (2 + level * LABEL_HEIGHT) * ratio;
    let [lineEnd, labelEnd] = [0, 0];
    for (const { seconds, label } of row) {
      const x = Math.round(chart.valToPos(seconds, "x", true)) + 0.5;
      if (x < lineEnd) continue;
      lineEnd = x + 6 * ratio;
      ctx.beginPath();
      ctx.moveTo(x, bbox.top);
      ctx.lineTo(x, bbox.top + bbox.height);
      ctx.stroke();
      const text = label.length > LONGEST_LABEL ? `${label.slice(0, LONGEST_LABEL - 1)}…` : label;
      const { width } = ctx.measureText(text);
      const left = Math.min(x - width / 2, ctx.canvas.width - width);
      if (left < labelEnd) continue;
      ctx.fillText(text, left, y);
      labelEnd = left + width + 8 * ratio;
    }
  };
  ctx.save();
  ctx.lineWidth = ratio;
  ctx.font = `${11 * ratio}px system-ui, sans-serif`;
  ctx.textAlign = "left";
  ctx.textBaseline = "bottom";
  drawRow(marks, 0, "muted", [1, 2]);
  drawRow(peak ? [peak] : [], marks.length > 0 ? 1 : 0, "text", [3, 3]);
  ctx.restore();
}
