import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { METRICS } from "../model/metrics";
import { indicesWhere } from "../model/scope";
import { inclusiveTotals, type Shape, selfTotals, shapeOf, subtreeTotals } from "../model/shape";
import { Share } from "../widgets/basics";
import { MetricChoice, WrapperToggle } from "../widgets/controls";
import { type Column, figureColumn, Table } from "../widgets/Table";
import { leakGap, Nothing } from "./Nothing";

export interface WeighedTree {
  shape: Shape;
  weights: Float64Array;
  totals: Float64Array;
}

export function useWeighedTree(): WeighedTree {
  const { model, scope, by, state } = useSession();
  return useMemo(() => {
    const shape = shapeOf(model, METRICS[by].kind, !!state.wrappers);
    const weights = scope.weights(by);
    return { shape, weights, totals: subtreeTotals(shape, weights) };
  }, [scope, by, state.wrappers]);
}

/** Frames put into groups, and the columns that name a group. */
export interface Grouping {
  count: number;
  ofFrame: Int32Array;
  columns: Column[];
}

interface Props {
  weighed: WeighedTree;
  grouping: Grouping;
  /** 1 for each group that the search keeps. */
  matches?: Uint8Array;
  selectable?: boolean;
  children?: ComponentChildren;
}

/** A table of self and total figures, by function or by module. */
export function RollUp({ weighed, grouping, matches, selectable, children }: Props) {
  const { scope, by } = useSession();
  const { total, columns } = useMemo(() => {
    const { shape, weights, totals } = weighed;
    const self = selfTotals(shape, weights, grouping.count, grouping.ofFrame);
    const total = inclusiveTotals(shape.tree, totals, grouping.count, grouping.ofFrame);
    const pair = (id: string, title: string, hint: string, values: Float64Array): Column[] => [
      { ...figureColumn(id, title, METRICS[by].unit, values), hint },
      {
        id: `${id}-share`,
        title: "",
        hint: `${title}, as a share`,
        width: 84,
        spare: true,
        cell: (row) => <Share part={values[row]} whole={totals[0]} />,
      },
    ];
    const columns = [
      ...grouping.columns,
      ...pair("self", "Self", "Stacks that end here", self),
      ...pair("total", "Total", "Stacks that pass through here, each counted once", total),
    ];
    return { total, columns };
  }, [weighed, grouping]);
  const rows = useMemo(
    () => indicesWhere(total.length, (id) => total[id] > 0 && matches?.[id] !== 0),
    [total, matches],
  );
  return (
    <>
      <div class="toolbar">
        <MetricChoice />
        <WrapperToggle />
        {(by === "leaked" || by === "direct") && rows.length > 0 && <span class="muted">{leakGap(scope)}</span>}
      </div>
      <div class="panes">
        <div class="pane">
          {rows.length > 0 ? (
            <Table rows={rows} columns={columns} sort="self" weights={total} selectable={selectable} />
          ) : (
            <Nothing by={by} />
          )}
        </div>
        {children}
      </div>
    </>
  );
}
