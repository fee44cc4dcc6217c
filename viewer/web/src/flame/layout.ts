import type { Box, FlameGraph } from "./graph";

export const ROW_HEIGHT = 20;
const NARROWEST = 1;
/** About as many nodes as can be sorted into boxes before a user notices the wait. */
const NODES_IN_PASS = 4_000_000;

/** A box on the screen. With no box, it stands for the children that are each too narrow to draw. */
export interface Cell {
  box: Box | null;
  x: number;
  width: number;
}

/**
 * The cells of each row, down to `lastRow` or the end of the graph. The focus and its ancestors fill the width.
 * In a huge graph it stops early, and each further call gets further.
 */
export function layOut(graph: FlameGraph, focus: Box, width: number, lastRow: number) {
  const rows: Cell[][] = [];
  for (let box: Box | null = focus; box; box = box.parent) rows.push([{ box, x: 0, width }]);
  rows.reverse();
  const scale = width / focus.weight;
  let work = 0;
  let isWhole = true;
  // Depth first, as a box's nodes are next to its parent's, which are then still in the CPU's cache.
  const pending = [{ box: focus, x: 0 }];
  for (let parent = pending.pop(); parent; parent = pending.pop()) {
    const { depth, children, nodes } = parent.box;
    if (depth >= lastRow) continue;
    if (!children && work > NODES_IN_PASS) {
      isWhole = false;
      continue;
    }
    if (!children) work += nodes.length;
    const cells = cellsOf(graph.children(parent.box), parent.x, scale);
    if (cells.length === 0) continue;
    rows[depth + 1] ??= [];
    rows[depth + 1].push(...cells);
    for (const { box, x } of cells.reverse()) if (box) pending.push({ box, x });
  }
  return { rows, isWhole };
}

function cellsOf(siblings: Box[], start: number, scale: number): Cell[] {
  const cells: Cell[] = [];
  let x = start;
  let rest = 0;
  for (const box of siblings) {
    const width = box.weight * scale;
    if (width < NARROWEST) {
      rest += width;
      continue;
    }
    cells.push({ box, x, width });
    x += width;
  }
  if (rest >= NARROWEST) cells.push({ box: null, x, width: rest });
  return cells;
}

export function cellAt(rows: Cell[][], x: number, y: number): Cell | undefined {
  return rows[Math.floor(y / ROW_HEIGHT)]?.find((cell) => x >= cell.x && x < cell.x + cell.width);
}

/** Where an arrow key leads from a box. */
export function neighbour(rows: Cell[][], box: Box, key: string): Box | null | undefined {
  if (key === "ArrowUp") return box.parent;
  if (key === "ArrowDown") return rows[box.depth + 1]?.find((cell) => cell.box?.parent === box)?.box;
  const row = (rows[box.depth] ?? []).flatMap((cell) => cell.box ?? []);
  return row[row.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)];
}
