import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { type Bar, churnOf, type Resizes } from "../model/churn";
import { sum } from "../model/scope";
import { Share } from "./basics";
import { format, formatBytes, formatTime, plural } from "./format";

function sizeRange({ lowest, highest }: Bar): string {
  return [...new Set([lowest, highest].map(formatBytes))].join(" to ");
}

function timeRange({ lowest, highest }: Bar): string {
  // A bin's bounds are round numbers.
  const [from, to] = [lowest, highest].map((bound) => formatTime(bound).replace(/\.0+| 0 \w+$/, ""));
  if (lowest === 0) return highest === 0 ? "any time" : `under ${to}`;
  return highest === 0 ? `over ${from}` : `${from} to ${to}`;
}

interface HistogramProps {
  title: string;
  bars: Bar[];
  /** The exact number of the blocks that the bars stand for. */
  blocks: number;
  range: (bar: Bar) => string;
}

function Histogram({ title, bars, blocks, range }: HistogramProps) {
  if (blocks <= 0) return null;
  const [samples, estimate] = [sum(bars.map((bar) => bar.samples)), sum(bars.map((bar) => bar.blocks))];
  const basis =
    samples < blocks ? `from ${format(samples, "count")} of ${plural(blocks, "block")}` : plural(blocks, "block");
  return (
    <section aria-label={title}>
      <h3>
        {title} <span class="muted">{bars.length > 0 ? basis : "unknown: no block was sampled"}</span>
      </h3>
      <ul class="histogram">
        {bars.map((bar, at) => (
          <li key={at}>
            <span>{range(bar)}</span>
            <Share part={bar.blocks} whole={estimate} />
          </li>
        ))}
      </ul>
    </section>
  );
}

function Reallocs({ count, grown, added_bytes, moved_bytes, largest_bytes, inSmallSteps }: Resizes) {
  const step = formatBytes(Math.floor(added_bytes / grown));
  return (
    <section aria-label="Realloc">
      <h3>Realloc</h3>
      <p>
        Of {plural(count, "call")},{" "}
        {grown > 0
          ? `${format(grown, "count")} grew a block, by ${step} on average and up to ${formatBytes(largest_bytes)}`
          : "none made a block larger"}
        {moved_bytes > 0 && `; ${formatBytes(moved_bytes)} moved`}.
      </p>
      {inSmallSteps && <p class="diagnosis">Grow the block by a factor, or reserve its size at once.</p>}
    </section>
  );
}

/** The sizes, lifetimes, ages and reallocs of the blocks of some heap sites. */
export function Churn({ sites }: { sites: Int32Array }) {
  const { scope } = useSession();
  const { bars, resizes, count, live } = useMemo(() => {
    const [count, live] = [scope.weights("count"), scope.weights("unfreed_blocks")].map((weights) =>
      sites.reduce((total, site) => total + weights[site], 0),
    );
    return { ...churnOf(scope, sites), count, live };
  }, [scope, sites]);
  // An older profile has none at all.
  if (scope.processes.every(({ spreads }) => spreads.rows === 0)) return null;
  return (
    <>
      <Histogram title="Sizes" bars={bars.size} blocks={count} range={sizeRange} />
      <Histogram title="Lifetimes of freed blocks" bars={bars.lifetime} blocks={count - live} range={timeRange} />
      <Histogram title="Ages of live blocks" bars={bars.age} blocks={live} range={timeRange} />
      {resizes.count > 0 && <Reallocs {...resizes} />}
    </>
  );
}
