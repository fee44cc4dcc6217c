import type { Box, FlameGraph } from "./graph";

export const ROW_HEIGHT = 20;
const NARROWEST = 1;
/** About as many nodes as can be sorted into boxes between two frames. */
const NODES_IN_PASS = 1_000_000;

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
  while (rows.length <= lastRow) {
    if (work > NODES_IN_PASS) return { rows, isWhole: false };
    const row: Cell[] = [];
    for (const parent of rows[rows.length - 1]) {
      if (!parent.box) continue;
      if (!parent.box.children) work += parent.box.nodes.length;
      let x = parent.x;
      let rest = 0;
      for (const box of graph.children(parent.box)) {
        const width = box.weight * scale;
        if (width < NARROWEST) {
          rest += width;
          continue;
        }
        row.push({ box, x, width });
        x += width;
      }
      if (rest >= NARROWEST) row.push({ box: null, x, width: rest });
    }
    if (row.length === 0) break;
    rows.push(row);
  }
  return { rows, isWhole: true };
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
