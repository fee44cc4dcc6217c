import { cached } from "./cached";
import type { Kind, Model } from "./model";
import type { Stacks, Tree } from "./tree";

/** The stacks of one kind of site, as a view draws them. */
export interface Shape<Nodes extends Stacks = Tree> {
  tree: Nodes;
  /** The node at which each site ends. */
  node: Int32Array;
}

const endsWithoutWrappers = new WeakMap<Model, Int32Array>();

export function shapeOf(model: Model, kind: Kind, showWrappers: boolean): Shape {
  const { tree } = model;
  const whole = model.sites[kind].node;
  if (kind !== "heap_sites" || showWrappers) return { tree, node: whole };
  return { tree, node: cached(endsWithoutWrappers, model, () => withoutWrappers(model, whole)) };
}

function withoutWrappers({ code, tree }: Model, nodes: Int32Array): Int32Array {
  const wrapper = Uint8Array.from(code.frames, (frame) => +code.funcs[frame.func].wrapper);
  const ends = nodes.slice();
  for (let site = 0; site < ends.length; site++) {
    while (wrapper[tree.frame[ends[site]]] && tree.parent[ends[site]] !== 0) ends[site] = tree.parent[ends[site]];
  }
  return ends;
}

/** For each node, the weight of the sites at it or below it. */
export function subtreeTotals({ tree: { parent }, node }: Shape<Stacks>, weights: Float64Array): Float64Array {
  // Filling takes one page fault for each page, where reading it first would take two.
  const totals = new Float64Array(parent.length).fill(0);
  for (let site = 0; site < node.length; site++) totals[node[site]] += weights[site];
  for (let at = totals.length - 1; at > 0; at--) totals[parent[at]] += totals[at];
  return totals;
}

/** Weights by key, to which a stack adds once. Nodes must be added in preorder. */
class OncePerStack {
  readonly weights: Float64Array;
  private readonly countedUntil: Int32Array;

  constructor(keys: number) {
    this.weights = new Float64Array(keys);
    this.countedUntil = new Int32Array(keys);
  }

  add(key: number, node: number, span: number, total: number): void {
    if (node < this.countedUntil[key]) return;
    this.weights[key] += total;
    this.countedUntil[key] = node + span;
  }
}

/** For each group of frames, the weight of the stacks that pass through it. A frame in no group has -1. */
export function inclusiveTotals(tree: Tree, totals: Float64Array, groups: number, ofFrame: Int32Array): Float64Array {
  const { frame, span } = tree;
  const result = new OncePerStack(groups);
  for (let node = 1; node < totals.length; node += totals[node] === 0 ? span[node] : 1) {
    const group = ofFrame[frame[node]];
    if (group >= 0) result.add(group, node, span[node], totals[node]);
  }
  return result.weights;
}

/** For each group, the weight of the stacks that end in it. */
export function selfTotals({ tree, node }: Shape, weights: Float64Array, groups: number, ofFrame: Int32Array) {
  const result = new Float64Array(groups);
  for (let site = 0; site < node.length; site++) {
    if (weights[site] !== 0) result[ofFrame[tree.frame[node[site]]]] += weights[site];
  }
  return result;
}

/** The weight of the stacks through a function: in all, by the frame that calls it, by its callee, and by its own frame. */
export function neighbourTotals({ tree, code, functionAt }: Model, totals: Float64Array, func: number) {
  const { parent, frame, span } = tree;
  const [whole, callees] = [new OncePerStack(1), new OncePerStack(code.funcs.length)];
  const [callers, lines] = [new OncePerStack(code.frames.length), new OncePerStack(code.frames.length)];
  for (let node = 1; node < totals.length; node += totals[node] === 0 ? span[node] : 1) {
    if (functionAt[node] === func) {
      whole.add(0, node, span[node], totals[node]);
      lines.add(frame[node], node, span[node], totals[node]);
      if (parent[node] !== 0) callers.add(frame[parent[node]], node, span[node], totals[node]);
    }
    if (functionAt[parent[node]] === func) callees.add(functionAt[node], node, span[node], totals[node]);
  }
  return { total: whole.weights[0], callers: callers.weights, callees: callees.weights, lines: lines.weights };
}
