import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { useSession } from "../app/session";
import type { Change } from "../app/state";
import type { Unit } from "../model/metrics";
import { firstRows } from "../model/scope";
import { Amount } from "./basics";
import { format } from "./format";
import { useSize } from "./size";

/** A row is a number, which each column knows how to read. */
export interface Column {
  id: string;
  title: string;
  hint?: string;
  width?: number;
  /** A column with a unit is a figure: it aligns right and sorts largest first. */
  unit?: Unit;
  /** A difference. It has a sign, and sorts by its size whether up or down. */
  change?: boolean;
  /** What else sorting by it changes. */
  onSort?: Change;
  /** Left out where the table is narrow, unless it is sorted by. */
  minor?: boolean;
  /** Left out only where the table would not fit at all. */
  spare?: boolean;
  value?: (row: number) => number | string;
  cell?: (row: number) => ComponentChildren;
}

export function figureColumn(id: string, title: string, unit: Unit, values: ArrayLike<number>): Column {
  return { id, title, unit, value: (row) => values[row] };
}

interface Props {
  rows: ArrayLike<number>;
  columns: Column[];
  /** The column to sort by until the user picks one. With none, rows keep their order. */
  sort?: string;
  /** Of two rows that sort the same, the heavier comes first. */
  weights?: Float64Array;
  /** Makes rows selectable. The selected one is the state's `pick`. */
  selectable?: boolean;
  /** Answers the left and right arrows, with the row to step to if there is one. */
  onSideKey?: (row: number, isRight: boolean) => number | undefined;
}

const PAGE_ROWS = 100;
const FIGURE_WIDTH = 96;
const NAME_WIDTH = 380;
const NARROWEST_NAME = 150;

const widthOf = (column: Column) => column.width ?? (column.unit && FIGURE_WIDTH);

const neededWidth = (columns: Column[], nameWidth: number) =>
  columns.reduce((total, column) => total + (widthOf(column) ?? nameWidth), 0);

/** Leaves out columns, from the right: minor ones until the names have room, then spare ones until the table fits. */
function fit(columns: Column[], width: number, sorted?: Column): Column[] {
  let kept = columns;
  for (const [mark, nameWidth] of [
    ["minor", NAME_WIDTH],
    ["spare", NARROWEST_NAME],
  ] as const) {
    for (const column of [...kept].reverse()) {
      const isDropped = column[mark] && column !== sorted && neededWidth(kept, nameWidth) > width;
      if (isDropped) kept = kept.filter((other) => other !== column);
    }
  }
  return kept;
}

/** The first rows in the order of a column. Most rows are dropped after one look at their value. */
function firstByKey(
  rows: ArrayLike<number>,
  limit: number,
  column: Column,
  descending: boolean,
  weights?: Float64Array,
) {
  const value = column.value as NonNullable<Column["value"]>;
  const key = column.change ? (row: number) => Math.abs(value(row) as number) : value;
  // `firstRows` compares row after row with the same one.
  let [rival, rivalKey]: [number, number | string] = [-1, 0];
  return firstRows(rows, limit, (a, b) => {
    if (b !== rival) rivalKey = key(b);
    rival = b;
    const own = key(a);
    if (own === rivalKey) return (weights && weights[b] - weights[a]) || a - b;
    return own < rivalKey === descending ? 1 : -1;
  });
}

export function Table({ rows, columns, sort, weights, selectable, onSideKey }: Props) {
  const { state, go } = useSession();
  // Rows that keep their order are listed at least as far as the picked one.
  const pickedAt = sort ? -1 : Array.from(rows).indexOf(Number(state.pick));
  const limit = Math.max(PAGE_ROWS, Number(state.rows) || 0, pickedAt + 1);
  const chosen = columns.find(({ id, value }) => value && id === state.sort.replace(/^-/, ""));
  const sorted = chosen ?? columns.find(({ id }) => id === sort);
  const reversed = !!chosen && state.sort.startsWith("-");
  const descending = !!sorted?.unit !== reversed;
  const shown = useMemo(() => {
    return sorted?.value ? firstByKey(rows, limit, sorted, descending, weights) : Array.from(rows).slice(0, limit);
  }, [rows, sorted, descending, limit]);

  const body = useRef<HTMLTableSectionElement>(null);
  useLayoutEffect(() => body.current?.querySelector(".picked")?.scrollIntoView({ block: "nearest" }), [state.pick]);
  const onKeyDown = (event: KeyboardEvent, index: number) => {
    if (event.target !== event.currentTarget || event.altKey || event.metaKey) return;
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0, " ": 0 }[event.key];
    const isSideKey = !!onSideKey && (event.key === "ArrowLeft" || event.key === "ArrowRight");
    if (step === undefined && !isSideKey) return;
    event.preventDefault();
    const next =
      step === undefined ? shown.indexOf(onSideKey?.(shown[index], event.key === "ArrowRight") ?? -1) : index + step;
    if (shown[next] === undefined) return;
    body.current?.rows[next].focus();
    go({ pick: `${shown[next]}` }, "stepping");
  };

  const frame = useRef<HTMLDivElement>(null);
  // The guess for the first render mostly spares a second layout.
  const visible = fit(columns, useSize(frame).width || innerWidth, sorted);
  // A table that cannot fit scrolls sideways, so that no column is squeezed out.
  const narrowest = neededWidth(visible, NARROWEST_NAME);
  const classOf = (column: Column) => column.unit && "figure";
  const tabStop = Math.max(0, shown.indexOf(state.pick ? Number(state.pick) : -1));
  return (
    <div class="table" ref={frame}>
      <table style={{ minWidth: `${narrowest}px` }}>
        <thead>
          <tr>
            {visible.map((column) => (
              <th
                key={column.id}
                class={classOf(column)}
                title={column.hint}
                style={{ width: widthOf(column) && `${widthOf(column)}px` }}
                aria-sort={column === sorted ? (descending ? "descending" : "ascending") : undefined}
              >
                {column.value ? (
                  <button
                    type="button"
                    onClick={() =>
                      go({ sort: (column === sorted && !reversed ? "-" : "") + column.id, ...column.onSort })
                    }
                  >
                    {column.title}
                  </button>
                ) : (
                  column.title || <span class="unseen">{column.hint}</span>
                )}
              </th>
            ))}
          </tr>
        </thead>
        <tbody ref={body}>
          {shown.map((row, index) => (
            <tr
              key={row}
              {...(selectable && {
                class: state.pick === `${row}` ? "selectable picked" : "selectable",
                tabIndex: index === tabStop ? 0 : -1,
                onClick: () => go({ pick: `${row}` }),
                onKeyDown: (event: KeyboardEvent) => onKeyDown(event, index),
              })}
            >
              {visible.map((column) => (
                <td key={column.id} class={classOf(column)} data-column={column.id}>
                  <Cell column={column} row={row} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > limit && (
        <p class="more">
          {format(limit, "count")} of {format(rows.length, "count")} rows
          <button type="button" onClick={() => go({ rows: `${limit + PAGE_ROWS}` })}>
            Show more
          </button>
        </p>
      )}
    </div>
  );
}

function Cell({ column: { cell, value, unit, change }, row }: { column: Column; row: number }) {
  if (cell) return <>{cell(row)}</>;
  return unit ? <Amount value={value?.(row) as number} unit={unit} change={change} /> : value?.(row);
}
