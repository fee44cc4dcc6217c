import type { HolderRow, Process } from "../profile/schema";
import type { Scope } from "./scope";

export type HolderTable = "holders" | "gc_holders" | "gc_types";

export interface Retained {
  /** With `nativeBytes`. */
  bytes: number;
  blocks: number;
  /** Only among the holders of objects, which `blocks` then counts. */
  nativeBytes: number;
  nativeBlocks: number;
}

/** A step on the way from a root to the memory that it keeps alive. Siblings of one kind, name and type are one. */
export interface Step {
  id: number;
  parent: Step | null;
  /** 0 for the top, whose children are the roots. */
  depth: number;
  /** Of the new side, if the step is in both. Null for the top. */
  origin: { process: Process; row: HolderRow } | null;
  before: Retained;
  now: Retained;
  /** Its size. In a diff, the changes at it and below it, whether up or down. */
  weight: number;
  /** Heaviest first. */
  children: Step[];
}

const nothing = (): Retained => ({ bytes: 0, blocks: 0, nativeBytes: 0, nativeBlocks: 0 });

function addTo(sum: Retained, row: HolderRow): void {
  sum.bytes += row.bytes + row.native_bytes;
  sum.blocks += row.blocks;
  sum.nativeBytes += row.native_bytes;
  sum.nativeBlocks += row.native_blocks;
}

/** The first process of a scope that was asked for these holders. Only `attach` asks several. */
export function holdingProcess({ processes }: Scope, table: HolderTable): Process | undefined {
  return processes.find((process) => process[table].unknown !== null);
}

/** What a step has that none of its children has. */
export function own(step: Step, figure: keyof Retained, side: "before" | "now" = "now"): number {
  return Math.max(
    0,
    step.children.reduce((rest, child) => rest - child[side][figure], step[side][figure]),
  );
}

/** All steps by their id, the top first and each after its parent. */
export function holderSteps(table: HolderTable, newer: Process, older?: Process): Step[] {
  const steps: Step[] = [];
  const make = (parent: Step | null, origin: Step["origin"]) => {
    const depth = parent ? parent.depth + 1 : 0;
    const step = {
      id: steps.length,
      parent,
      depth,
      origin,
      before: nothing(),
      now: nothing(),
      weight: 0,
      children: [],
    };
    steps.push(step);
    parent?.children.push(step);
    return step;
  };
  const top = make(null, null);
  const known = new Map<string, Step>();
  const add = (process: Process, side: "before" | "now") => {
    const stepOfRow: Step[] = [];
    for (const row of process[table].rows) {
      const parent = row.parent === null ? top : stepOfRow[row.parent];
      const key = JSON.stringify([parent.id, row.kind, row.name, row.type]);
      const step = known.get(key) ?? make(parent, { process, row });
      known.set(key, step);
      stepOfRow.push(step);
      addTo(step[side], row);
      if (parent === top) addTo(top[side], row);
    }
  };
  add(newer, "now");
  if (older) add(older, "before");
  for (const step of [...steps].reverse()) {
    const ownChange = Math.abs(own(step, "bytes") - own(step, "bytes", "before"));
    step.weight = step.children.reduce((sum, child) => sum + child.weight, ownChange);
    step.children.sort((a, b) => b.weight - a.weight);
  }
  return steps;
}

/** From its root down to the step. */
export function pathTo(step: Step): Step[] {
  return step.parent ? [...pathTo(step.parent), step] : [];
}

export function isLost(step: Step): boolean {
  const kind = pathTo(step)[0]?.origin?.row.kind;
  return kind === "lost" || kind === "cycle";
}

/** The largest root that is a variable, followed through each member that has most of it. */
export function mainHolder([top]: Step[]): Step | undefined {
  let step = top.children.find((root) => !isLost(root) && root.origin?.row.kind !== "rest");
  while (step?.children[0]?.origin?.row.kind === "member" && 2 * step.children[0].weight > step.weight) {
    step = step.children[0];
  }
  return step;
}
