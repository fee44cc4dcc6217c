import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { baseName } from "../model/code";
import { METRICS, type MetricId } from "../model/metrics";
import type { Scope } from "../model/scope";
import { inclusiveTotals, subtreeTotals } from "../model/shape";
import { Amount } from "./basics";

const CONTEXT_LINES = 6;

/** For each of some lines in a row, the figure of the stacks that pass through it. */
function lineTotals(scope: Scope, by: MetricId, file: string, first: number, count: number): Float64Array {
  const { tree, code, sites } = scope.model;
  const lineOf = Int32Array.from(code.frames, (frame) =>
    frame.line >= first && frame.line < first + count && frame.file === file ? frame.line - first : -1,
  );
  const totals = subtreeTotals({ tree, node: sites[METRICS[by].kind].node }, scope.weights(by));
  return inclusiveTotals(tree, totals, count, lineOf);
}

/** The source around a line, with a figure beside each line that has some. */
export function Source({ file, line, by }: { file: string; line: number; by: MetricId }) {
  const { model, scope } = useSession();
  const { sources } = model.profiles[model.profiles.length - 1];
  const source = sources?.get(file);
  const first = Math.max(1, line - CONTEXT_LINES);
  const count = line + CONTEXT_LINES + 1 - first;
  const totals = useMemo(
    () => source?.lines.has(line) && lineTotals(scope, by, file, first, count),
    [scope, by, file, line],
  );
  if (line === 0 || model.profiles.length > 1) return null;
  if (!source || !totals) {
    const why = sources ? (source?.remark ?? "it is not in the page") : "tracelens view --source puts it in the page";
    return <p class="muted">No source: {why}.</p>;
  }
  const numbers = [...totals.keys()].map((at) => first + at).filter((number) => source.lines.has(number));
  const texts = numbers.map((number) => (source.lines.get(number) as string).replaceAll("\t", "    "));
  const indent = Math.min(...texts.filter((text) => text.trim()).map((text) => text.search(/\S/)));
  return (
    <section aria-label="Source">
      <h3>
        {baseName(file)} <span class="muted">{METRICS[by].label}, with what each line calls</span>
      </h3>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll long lines. */}
      <ol class="source code" tabIndex={0}>
        {numbers.map((number, at) => (
          <li key={number} class={number === line ? "lead" : ""}>
            <span>
              {totals[number - first] > 0 && <Amount value={totals[number - first]} unit={METRICS[by].unit} />}
            </span>
            <span class="muted">{number}</span>
            <code>{texts[at].slice(indent)}</code>
          </li>
        ))}
      </ol>
      {source.remark && <p class="muted">{source.remark}.</p>}
    </section>
  );
}
