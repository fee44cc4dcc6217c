import { Errand } from "./errand";
import type { Kind, Model } from "./model";
import { foldRecursion, relocate, type Tree } from "./tree";

/** The stacks of one kind of site, as a view draws them. */
export interface Shape {
  tree: Tree;
  /** The node at which each site ends. */
  node: Int32Array;
}

const foldings = new WeakMap<Model, Errand<{ tree: Tree; place: Int32Array }>>();
const shapes = new WeakMap<Model, Map<string, Shape>>();

/** Folding a large tree takes too long to wait for, so it can be started before it is needed. */
export function startFolding(model: Model) {
  const folding = foldings.get(model) ?? new Errand(foldRecursion(model.tree, model.functionOf));
  foldings.set(model, folding);
  return folding;
}

export function shapeOf(model: Model, kind: Kind, showWrappers: boolean, fold: boolean): Shape {
  const known = shapes.get(model) ?? new Map<string, Shape>();
  const key = `${kind} ${showWrappers} ${fold}`;
  const shape = known.get(key) ?? makeShape(model, kind, showWrappers, fold);
  shapes.set(model, known.set(key, shape));
  return shape;
}

function makeShape(model: Model, kind: Kind, showWrappers: boolean, fold: boolean): Shape {
  if (fold) {
    const { tree, place } = startFolding(model).result();
    return { tree, node: relocate(shapeOf(model, kind, showWrappers, false).node, place) };
  }
  const whole = model.sites[kind].node;
  return { tree: model.tree, node: kind === "heap_sites" && !showWrappers ? withoutWrappers(model, whole) : whole };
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
export function subtreeTotals({ tree, node }: Shape, weights: Float64Array): Float64Array {
  const totals = new Float64Array(tree.parent.length);
  for (let site = 0; site < node.length; site++) totals[node[site]] += weights[site];
  for (let at = totals.length - 1; at > 0; at--) if (totals[at] !== 0) totals[tree.parent[at]] += totals[at];
  return totals;
}

/**
 * For each group, the weight of the stacks that pass through it. A stack counts once, however often it does.
 * `groupOf` gives a node's group, or -1.
 */
export function inclusiveTotals(
  tree: Tree,
  totals: Float64Array,
  groups: number,
  groupOf: (node: number) => number,
): Float64Array {
  const result = new Float64Array(groups);
  const countedUntil = new Int32Array(groups);
  for (let node = 1; node < totals.length; node += totals[node] === 0 ? tree.span[node] : 1) {
    const group = groupOf(node);
    if (group < 0 || node < countedUntil[group]) continue;
    result[group] += totals[node];
    countedUntil[group] = node + tree.span[node];
  }
  return result;
}

/** For each group, the weight of the stacks that end in it. */
export function selfTotals(
  { node }: Shape,
  weights: Float64Array,
  groups: number,
  groupOf: (node: number) => number,
): Float64Array {
  const result = new Float64Array(groups);
  for (let site = 0; site < node.length; site++) if (weights[site] !== 0) result[groupOf(node[site])] += weights[site];
  return result;
}
