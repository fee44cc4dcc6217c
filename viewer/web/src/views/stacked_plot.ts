import type { Held, History } from "../model/history";
import type { Plot, Series } from "../widgets/Chart";
import { formatBytes } from "../widgets/format";

function formatHeld({ least, most }: Held): string {
  if (least === most) return formatBytes(least);
  return least === 0 ? `≤ ${formatBytes(most)}` : `≥ ${formatBytes(least)}`;
}

/**
 * The sites as layers under the whole heap. Between two samples a site is drawn with the smaller of its two amounts, so
 * what no sample saw stays grey.
 */
export function stackedPlot(history: History, sites: number[], titles: string[], wholeTitle: string): Plot {
  const { moments, levels } = history;
  const points = [...moments, ...levels].sort((a, b) => a.seconds - b.seconds);
  // For each point, the moments on either side of it, or twice the one that it is.
  let next = 0;
  const around = points.map((point) => {
    const isMoment = moments[next] === point;
    if (isMoment) next++;
    const before = Math.max(0, next - 1);
    return [before, isMoment ? before : Math.min(next, moments.length - 1)];
  });
  let values = points.map(() => 0);
  const layers = sites.map((site, layer): Series => {
    const least = moments.map((moment) => history.held(moment, site).least);
    values = values.map((below, at) => {
      const bytes = Math.min(least[around[at][0]], least[around[at][1]]);
      return Math.min(below + bytes, points[at].heap);
    });
    const reading = (at: number) => {
      const moment = history.nearest(points[at].seconds);
      return history.resembles(moment, points[at]) ? formatHeld(history.held(moments[moment], site)) : "unknown";
    };
    return { label: titles[layer], color: `series-${layer}`, fill: "ff", values, reading };
  });
  const heap = points.map((point) => point.heap);
  layers.push({
    label: wholeTitle,
    color: "runtime",
    fill: "80",
    values: heap,
    reading: (at) => formatBytes(heap[at]),
  });
  const seconds = points.map((point) => point.seconds);
  // Each area reaches down to zero, so the highest is painted first.
  return { seconds, series: layers.reverse(), format: formatBytes, binary: true, stepped: true };
}
