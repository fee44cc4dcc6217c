import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { METRICS } from "../model/metrics";
import { Amount, ExactAmount, hueOf, Swatch } from "../widgets/basics";
import { formatPlace, formatShare, plural } from "../widgets/format";
import type { Box, FlameGraph } from "./graph";
import { rootName, type Sides } from "./look";

const MOST_LINES = 4;

interface Props {
  graph: FlameGraph;
  box: Box;
  focus: Box;
  /** The figure of all stacks, with those that a search has left out of the graph. */
  whole: number;
  sides?: Sides;
}

export function Tooltip({ graph, box, focus, whole, sides }: Props) {
  const { model, by } = useSession();
  const { code } = model;
  const { unit, meaning } = METRICS[by];
  const func = code.funcs[box.func];
  const lines = useMemo(() => (box.parent ? graph.lines(box) : []), [graph, box]);
  const placed = lines.filter(([frame]) => code.frames[frame].file);
  const always = (mark: "inlined" | "inferred") => lines.every(([frame]) => code.frames[frame][mark]);
  const notes = [code.modules[func.module].name, func.managed ? `managed ${func.origin}` : func.origin];
  const [before, after] = sides ? [graph.total(box, sides.before), graph.total(box, sides.after)] : [0, 0];
  return (
    <>
      <strong class="code">{box.parent ? func.name : rootName(graph, whole)}</strong>
      {sides ? (
        <p>
          <Amount value={after - before} unit={unit} change />, from <Amount value={before} unit={unit} /> to{" "}
          <Amount value={after} unit={unit} />
        </p>
      ) : (
        <p>
          <ExactAmount value={box.weight} unit={unit} /> {meaning}: {formatShare(box.weight, whole)} of all
          {focus.parent && box.depth > focus.depth && `, ${formatShare(box.weight, focus.weight)} of the zoom`}
        </p>
      )}
      {placed.slice(0, MOST_LINES).map(([frame, weight]) => (
        <div key={frame} class="line">
          <span class="code">{formatPlace(code.frames[frame], true)}</span>
          {lines.length > 1 && <span class="muted">{formatShare(weight, box.weight)}</span>}
        </div>
      ))}
      {placed.length > MOST_LINES && <div class="muted">and {plural(placed.length - MOST_LINES, "more line")}</div>}
      {box.parent && !func.marker && (
        <p class="muted">
          <Swatch color={hueOf(func)} />
          {[...notes, always("inlined") && "inlined", always("inferred") && "inferred from a tail call"]
            .filter(Boolean)
            .join(" · ")}
        </p>
      )}
    </>
  );
}
