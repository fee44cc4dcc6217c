import { cached } from "../model/cached";
import type { Model } from "../model/model";
import { positiveIndices, sum } from "../model/scope";
import { type Shape, subtreeTotals } from "../model/shape";
import type { Stacks, Tree } from "../model/tree";
import { type Bunch, FunctionSorter } from "./sorter";

/**
 * One function at one place in a flame graph. Bottom-up, its children take its arrays over: its `keys` and `amounts` then change
 * their order, and its `nodes` are lost.
 */
export interface Box extends Bunch {
  parent: Box | null;
  depth: number;
  children?: Box[];
}

const sorters = new WeakMap<Model, FunctionSorter>();

/**
 * A flame graph that works out a box's children when they are first drawn. Only what is on the screen is ever
 * computed, so the graph opens at once and still has every site.
 */
export class FlameGraph {
  readonly root: Box;
  private readonly weights: Float64Array;
  private readonly sorter: FunctionSorter;
  private lists: ReturnType<typeof childLists> | undefined;

  constructor(
    model: Model,
    private readonly shape: Shape<Tree | Stacks>,
    siteWeights: Float64Array,
    private readonly bottomUp: boolean,
  ) {
    this.weights = this.byKey(siteWeights);
    this.sorter = cached(sorters, model, () => new FunctionSorter(model));
    const keys = bottomUp ? positiveIndices(siteWeights) : new Int32Array(1);
    const amounts = new Float64Array(keys.length);
    gather(amounts, this.weights, keys);
    this.root = { func: 0, parent: null, depth: 0, weight: sum(amounts), nodes: keys.slice(), keys, amounts };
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
    box.children ??= this.findChildren(box);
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
  lines({ keys, amounts, depth }: Box): [frame: number, weight: number][] {
    const nodes = keys.slice();
    for (let level = 0; this.bottomUp && level < depth; level++) this.stepUp(nodes, level, nodes);
    const weights = new Map<number, number>();
    for (let at = 0; at < nodes.length; at++) {
      const frame = this.shape.tree.frame[nodes[at]];
      weights.set(frame, (weights.get(frame) ?? 0) + amounts[at]);
    }
    return [...weights].sort((a, b) => b[1] - a[1] || a[0] - b[0]);
  }

  private findChildren(parent: Box): Box[] {
    const depth = parent.depth + 1;
    return (this.bottomUp ? this.callers(parent) : this.callees(parent))
      .map(({ func, weight, nodes, keys, amounts }): Box => ({ func, parent, depth, weight, nodes, keys, amounts }))
      .sort((a, b) => b.weight - a.weight || a.func - b.func);
  }

  private callers(box: Box): Bunch[] {
    const { input } = this.sorter;
    this.stepUp(box.nodes, box.depth, input.nodes);
    input.keys.set(box.keys);
    input.amounts.set(box.amounts);
    return this.sorter.sort(box);
  }

  /** From one row of a bottom-up graph to the next. Row 0 has sites, not nodes. */
  private stepUp(nodes: Int32Array, row: number, next: Int32Array): void {
    const step = row > 0 ? this.shape.tree.parent : this.shape.node;
    for (let at = 0; at < nodes.length; at++) next[at] = step[nodes[at]];
  }

  private callees(box: Box): Bunch[] {
    const { input } = this.sorter;
    const count = this.listCallees(box, input.nodes);
    const found = input.nodes.subarray(0, count);
    input.keys.set(found);
    gather(input.amounts, this.weights, found);
    const nodes = new Int32Array(count);
    return this.sorter.sort({ nodes, keys: nodes, amounts: new Float64Array(count) });
  }

  /** Those that have some weight. Returns how many there are. */
  private listCallees({ nodes }: Box, found: Int32Array): number {
    const { tree } = this.shape;
    const { weights } = this;
    let count = 0;
    if ("span" in tree) {
      const { span } = tree;
      for (let at = 0; at < nodes.length; at++) {
        const end = nodes[at] + span[nodes[at]];
        for (let child = nodes[at] + 1; child < end; child += span[child])
          if (weights[child] > 0) found[count++] = child;
      }
    } else {
      this.lists ??= childLists(tree, weights);
      const { starts, children } = this.lists;
      for (let at = 0; at < nodes.length; at++) {
        for (let next = starts[nodes[at]]; next < starts[nodes[at] + 1]; next++) found[count++] = children[next];
      }
    }
    return count;
  }
}

function gather(amounts: Float64Array, weights: Float64Array, keys: Int32Array): void {
  for (let at = 0; at < keys.length; at++) amounts[at] = weights[keys[at]];
}

/** For a tree that is not in preorder: the children that have some weight, each node's from its entry in `starts`. */
function childLists({ parent }: Stacks, weights: Float64Array) {
  const starts = new Int32Array(parent.length + 1);
  for (let node = 1; node < parent.length; node++) if (weights[node] > 0) starts[parent[node]]++;
  for (let node = 1; node < starts.length; node++) starts[node] += starts[node - 1];
  const children = new Int32Array(starts[parent.length]);
  for (let node = parent.length - 1; node > 0; node--) if (weights[node] > 0) children[--starts[parent[node]]] = node;
  return { starts, children };
}

export function pathOf(box: Box): number[] {
  const path = [];
  for (let at = box; at.parent; at = at.parent) path.push(at.func);
  return path.reverse();
}
