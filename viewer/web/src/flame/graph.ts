import type { Model } from "../model/model";
import { indicesWhere, sum } from "../model/scope";
import { type Shape, subtreeTotals } from "../model/shape";

/** One function at one place in a flame graph. */
export interface Box {
  func: number;
  parent: Box | null;
  depth: number;
  weight: number;
  /** The tree's nodes that the box merges, and for each the index of its weight. */
  nodes: Int32Array;
  keys: Int32Array;
  children?: Box[];
}

/**
 * A flame graph that works out a box's children when they are first drawn. Only what is on the screen is ever
 * computed, so the graph opens at once and still has every site.
 */
export class FlameGraph {
  readonly root: Box;
  private readonly weights: Float64Array;
  private readonly groupOfFunc: Int32Array;

  constructor(
    private readonly model: Model,
    private readonly shape: Shape,
    siteWeights: Float64Array,
    private readonly bottomUp: boolean,
  ) {
    this.weights = this.byKey(siteWeights);
    this.groupOfFunc = new Int32Array(model.code.funcs.length).fill(-1);
    const keys = bottomUp ? indicesWhere(siteWeights.length, (site) => siteWeights[site] > 0) : new Int32Array(1);
    this.root = { func: 0, parent: null, depth: 0, weight: sum(siteWeights), nodes: keys, keys };
  }

  /** Another figure of the sites, in the form that `total` takes. Keys are sites bottom-up, and nodes top-down. */
  byKey(siteWeights: Float64Array): Float64Array {
    return this.bottomUp ? siteWeights : subtreeTotals(this.shape, siteWeights);
  }

  total({ keys }: Box, figure: Float64Array): number {
    let total = 0;
    for (let at = 0; at < keys.length; at++) total += figure[keys[at]];
    return total;
  }

  /** Heaviest first. */
  children(box: Box): Box[] {
    box.children ??= this.bottomUp ? this.group(box, this.callers(box), box.keys) : this.callees(box);
    return box.children;
  }

  /** The box at the end of a path of functions, or the last one on it that exists. */
  find(path: number[]): Box {
    let box = this.root;
    for (const func of path) {
      const child = this.children(box).find((candidate) => candidate.func === func);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /**
   * The outermost box of a wanted function that comes after `current`, or else the first. Only boxes with some of
   * `figure`, which `byKey` gives, are searched.
   */
  nextOf(wanted: Uint8Array, figure: Float64Array, current: Box): Box | undefined {
    let first: Box | undefined;
    let isPast = !wanted[current.func];
    const pending = [this.root];
    for (let box = pending.pop(); box; box = pending.pop()) {
      if (!wanted[box.func]) {
        for (const child of [...this.children(box)].reverse()) if (this.total(child, figure) > 0) pending.push(child);
        continue;
      }
      if (isPast) return box;
      first ??= box;
      isPast = box === current;
    }
    return first;
  }

  /** The box's frames, which differ in their line, heaviest first. */
  lines({ nodes, keys }: Box): [frame: number, weight: number][] {
    const weights = new Map<number, number>();
    for (let at = 0; at < nodes.length; at++) {
      const frame = this.shape.tree.frame[nodes[at]];
      weights.set(frame, (weights.get(frame) ?? 0) + this.weights[keys[at]]);
    }
    return [...weights].sort((a, b) => b[1] - a[1]);
  }

  private callers(box: Box): Int32Array {
    const step = box.parent ? this.shape.tree.parent : this.shape.node;
    const callers = new Int32Array(box.nodes.length);
    for (let at = 0; at < callers.length; at++) callers[at] = step[box.nodes[at]];
    return callers;
  }

  private callees(box: Box): Box[] {
    const { span } = this.shape.tree;
    const found: number[] = [];
    for (const node of box.nodes) {
      for (let child = node + 1; child < node + span[node]; child += span[child]) {
        if (this.weights[child] > 0) found.push(child);
      }
    }
    const nodes = new Int32Array(found);
    return this.group(box, nodes, nodes);
  }

  /** A counting sort of nodes by function. The root, where a bottom-up stack ends, is left out. */
  private group(parent: Box, nodes: Int32Array, keys: Int32Array): Box[] {
    const { groupOfFunc, weights } = this;
    const { functionOf } = this.model;
    const { frame } = this.shape.tree;
    const groups: { func: number; weight: number; size: number; next: number }[] = [];
    const groupAt = new Int32Array(nodes.length);
    for (let at = 0; at < nodes.length; at++) {
      const func = functionOf[frame[nodes[at]]];
      if (groupOfFunc[func] < 0) groupOfFunc[func] = groups.push({ func, weight: 0, size: 0, next: 0 }) - 1;
      groupAt[at] = groupOfFunc[func];
      const group = groups[groupAt[at]];
      group.weight += weights[keys[at]];
      group.size++;
    }

    const whole = groups.length === 1;
    const sortedNodes = whole ? nodes : new Int32Array(nodes.length);
    const sortedKeys = whole ? keys : keys === nodes ? sortedNodes : new Int32Array(nodes.length);
    let start = 0;
    const boxes = groups.map((group): Box => {
      const { func, weight, size } = group;
      groupOfFunc[func] = -1;
      group.next = start;
      start += size;
      const part = (all: Int32Array) => all.subarray(group.next, start);
      return { func, parent, depth: parent.depth + 1, weight, nodes: part(sortedNodes), keys: part(sortedKeys) };
    });
    for (let at = 0; !whole && at < nodes.length; at++) {
      const to = groups[groupAt[at]].next++;
      sortedNodes[to] = nodes[at];
      sortedKeys[to] = keys[at];
    }
    return boxes.filter((box) => box.func !== 0).sort((a, b) => b.weight - a.weight || a.func - b.func);
  }
}

export function pathOf(box: Box): number[] {
  const path = [];
  for (let at = box; at.parent; at = at.parent) path.push(at.func);
  return path.reverse();
}
