import { useCallback, useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { decodePath, encodePath } from "../app/state";
import { FlameCanvas } from "../flame/FlameCanvas";
import { type Box, FlameGraph, pathOf } from "../flame/graph";
import { makeLook, type Sides } from "../flame/look";
import { Tooltip } from "../flame/Tooltip";
import { METRICS } from "../model/metrics";
import { sum } from "../model/scope";
import { shapeOf } from "../model/shape";
import { Amount, FuncName, Link, Swatch } from "../widgets/basics";
import { Choice, MetricChoice, Toggle, WrapperToggle } from "../widgets/controls";
import { format, formatShare } from "../widgets/format";
import { Nothing } from "./Nothing";

export function Flame() {
  const { model, scope, baseline, by, search, state, theme, go } = useSession();
  const { kind, unit } = METRICS[by];
  const filter = state.only ? search : null;
  const shape = useMemo(() => {
    const whole = shapeOf(model, kind, !!state.wrappers);
    return state.fold ? { ...whole, tree: model.folded } : whole;
  }, [model, kind, state.wrappers, state.fold]);
  const { graph, sides, widths } = useMemo(() => {
    const keep = (weights: Float64Array) => filter?.keep(kind, weights) ?? weights;
    const after = scope.weights(by);
    const before = baseline?.weights(by);
    // In a diff, a site that is gone must have a width too.
    const width = (old: number, now: number) => (state.unchanged ? Math.max(old, now) : Math.abs(now - old));
    const widths = before ? after.map((now, site) => width(before[site], now)) : after;
    const graph = new FlameGraph(model, shape, keep(widths), !!state.up);
    const sides: Sides | undefined = before && { before: graph.byKey(keep(before)), after: graph.byKey(keep(after)) };
    return { graph, sides, widths };
  }, [model, shape, scope, baseline, by, filter, state.up, state.unchanged]);
  const focus = useMemo(() => graph.find(decodePath(state.zoom)), [graph, state.zoom]);
  const whole = useMemo(() => sum(widths), [widths]);
  const look = useMemo(() => makeLook(model.code, graph, whole, unit, search, sides), [graph, search, theme]);
  const describe = useCallback(
    (box: Box) => <Tooltip graph={graph} box={box} focus={focus} whole={whole} sides={sides} />,
    [graph, focus, sides],
  );
  const matched = useMemo(() => search && sum(search.keep(kind, widths)), [search, widths]);
  const zoomTo = (box?: Box) => box && go({ zoom: encodePath(pathOf(box)) });
  const nextMatch = () => search && zoomTo(graph.nextOf(search.funcs, graph.byKey(search.keep(kind, widths)), focus));

  const drawable = graph.root.weight > 0 && scope.knows(by) && (!baseline || baseline.knows(by));
  return (
    <>
      <div class="toolbar">
        <MetricChoice />
        <Choice
          label="Direction"
          value={state.up && "1"}
          options={[
            ["", "Top-down"],
            ["1", "Bottom-up"],
          ]}
          change={(up) => ({ up, zoom: "" })}
        />
        <Toggle name="fold" label="Fold recursion" hint="Show each function once in a stack" also={{ zoom: "" }} />
        <WrapperToggle />
        {baseline && (
          <Toggle name="unchanged" label="Unchanged too" hint="Size boxes by their figure, not its change" />
        )}
      </div>
      {drawable && (
        <div class="status">
          <Focus graph={graph} focus={focus} whole={whole} sides={sides} />
          {matched === null ? <Legend /> : <Matched matched={matched} whole={whole} onNext={nextMatch} />}
        </div>
      )}
      {drawable ? (
        <FlameCanvas graph={graph} focus={focus} look={look} describe={describe} onZoom={zoomTo} />
      ) : (
        <Nothing by={by} />
      )}
    </>
  );
}

function Focus({ graph, focus, whole, sides }: { graph: FlameGraph; focus: Box; whole: number; sides?: Sides }) {
  const { model, scope, by } = useSession();
  const { unit, meaning } = METRICS[by];
  const value = sides ? graph.total(focus, sides.after) - graph.total(focus, sides.before) : focus.weight;
  const amount = <Amount value={value} unit={unit} change={!!sides} />;
  if (!focus.parent) {
    return (
      <span class="focus">
        {amount} {graph.root.weight < whole && `in the matches, ${sides ? "" : `of ${format(whole, unit)} `}`}
        {meaning}
        {by === "peak" && scope.processes.length > 1 && " of each process, added up"}
        {(by === "leaked" || by === "direct") && scope.unscanned.length > 0 && ", in the processes that were scanned"}
      </span>
    );
  }
  return (
    <span class="focus">
      <FuncName func={model.code.funcs[focus.func]} />
      {amount}
      {!sides && <span class="muted">{formatShare(focus.weight, whole)} of all</span>}
      {!sides && <Link to={{ view: "functions", pick: `${focus.func}` }}>Callers and callees</Link>}
      <Link to={{ zoom: "" }}>Reset zoom</Link>
    </span>
  );
}

function Matched({ matched, whole, onNext }: { matched: number; whole: number; onNext: () => void }) {
  const { by, baseline } = useSession();
  return (
    <span class="legend matched">
      <span>
        <Swatch color="match" />
        Matched <Amount value={matched} unit={METRICS[by].unit} />, {formatShare(matched, whole)} of{" "}
        {baseline ? "the width" : "all"}
      </span>
      <button type="button" title="Zoom to it, however narrow it is" disabled={matched === 0} onClick={onNext}>
        Next match
      </button>
      <Toggle name="only" label="Only matches" hint="Leave out the stacks with no match" />
    </span>
  );
}

function Legend() {
  const { model, baseline } = useSession();
  const managed = model.code.modules.some((module) => module.managed);
  const colors = baseline ? ["grew", "shrank"] : ["application", "library", ...(managed ? ["managed"] : []), "runtime"];
  return (
    <span class="legend">
      {colors.map((color) => (
        <span key={color}>
          <Swatch color={color} />
          {color}
        </span>
      ))}
    </span>
  );
}
