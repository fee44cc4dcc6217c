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

export interface Plot {
  seconds: number[];
  series: Series[];
  format: (value: number) => string;
  /** Ticks at powers of two. */
  binary?: boolean;
  stepped?: boolean;
  mark?: { seconds: number; label: string };
}

export type Range = [from: number, to: number];

interface Props {
  plot: Plot;
  height: number;
  range?: Range;
  onSelect: (range: Range) => void;
}

const FONT = "11px system-ui, sans-serif";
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
      draw: [(target) => drawMark(target, plot)],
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

function optionsFor({ series, format, binary, stepped, mark }: Plot): Omit<uPlot.Options, "width" | "height"> {
  const axis = {
    font: FONT,
    stroke: styleColor("muted"),
    grid: { stroke: styleColor("grid"), width: 1 },
    ticks: { show: false },
  };
  const time = (seconds: number) => formatTime(seconds * 1e9);
  return {
    padding: [mark ? 16 : 6, 24, 0, 0],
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

function drawMark(chart: uPlot, { mark }: Plot): void {
  if (!mark) return;
  const { ctx, bbox } = chart;
  const ratio = uPlot.pxRatio;
  const x = chart.valToPos(mark.seconds, "x", true);
  ctx.save();
  ctx.strokeStyle = styleColor("text");
  ctx.fillStyle = styleColor("text");
  ctx.lineWidth = ratio;
  ctx.setLineDash([3 * ratio, 3 * ratio]);
  ctx.beginPath();
  ctx.moveTo(x, bbox.top);
  ctx.lineTo(x, bbox.top + bbox.height);
  ctx.stroke();
  ctx.font = `${11 * ratio}px system-ui, sans-serif`;
  ctx.textAlign = x > bbox.left + bbox.width / 2 ? "right" : "left";
  ctx.textBaseline = "bottom";
  ctx.fillText(mark.label, x, bbox.top - 2 * ratio);
  ctx.restore();
}
