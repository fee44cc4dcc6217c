import { PairTable } from "./pair_table";

/**
 * Stacks as a tree of frames, with node 0 as its root. Nodes are in preorder: the subtree of a node is the
 * `span` nodes that start at it, so that every query is a linear pass.
 */
export interface Tree {
  parent: Int32Array;
  frame: Int32Array;
  span: Int32Array;
}

/** Builds a tree in which no node has two children with the same frame. */
export class TreeBuilder {
  private static readonly PARENT = 0;
  private static readonly FRAME = 1;
  private static readonly FIRST_CHILD = 2;

  private nodes: Int32Array;
  private size = 1;
  // Most nodes have one child, which then costs no hashing.
  private readonly laterChildren: PairTable;

  constructor(expectedNodes = 0) {
    this.nodes = new Int32Array(3 * (1024 + expectedNodes));
    this.laterChildren = new PairTable(expectedNodes / 4);
  }

  parentOf(node: number): number {
    return this.nodes[3 * node + TreeBuilder.PARENT];
  }

  frameOf(node: number): number {
    return this.nodes[3 * node + TreeBuilder.FRAME];
  }

  child(parent: number, frame: number): number {
    const first = this.nodes[3 * parent + TreeBuilder.FIRST_CHILD];
    if (first === 0) {
      this.nodes[3 * parent + TreeBuilder.FIRST_CHILD] = this.size;
    } else {
      const known = this.frameOf(first) === frame ? first : this.laterChildren.get(parent, frame);
      if (known >= 0) return known;
      this.laterChildren.add(parent, frame, this.size);
    }
    if (3 * this.size === this.nodes.length) {
      const grown = new Int32Array(2 * this.nodes.length);
      grown.set(this.nodes);
      this.nodes = grown;
    }
    this.nodes[3 * this.size + TreeBuilder.PARENT] = parent;
    this.nodes[3 * this.size + TreeBuilder.FRAME] = frame;
    return this.size++;
  }

  /** The tree, and where each of the builder's nodes is in it. */
  finish(): { tree: Tree; place: Int32Array } {
    const { size } = this;
    const spans = new Int32Array(size).fill(1);
    for (let node = size - 1; node > 0; node--) spans[this.parentOf(node)] += spans[node];

    const tree = { parent: new Int32Array(size), frame: new Int32Array(size), span: new Int32Array(size) };
    const place = new Int32Array(size);
    tree.span.fill(1);
    for (let node = 1; node < size; node++) {
      const parent = place[this.parentOf(node)];
      const at = parent + tree.span[parent];
      tree.span[parent] += spans[node];
      tree.parent[at] = parent;
      tree.frame[at] = this.frameOf(node);
      place[node] = at;
    }
    return { tree, place };
  }
}

/** Replaces each entry of `nodes` by its entry in `place`. */
export function relocate(nodes: Int32Array, place: Int32Array): Int32Array {
  const moved = new Int32Array(nodes.length);
  for (let at = 0; at < nodes.length; at++) moved[at] = place[nodes[at]];
  return moved;
}

const NODES_IN_SLICE = 16384;

/**
 * The same stacks without their cycles: a call to a function that is already on the stack goes back to it, so
 * a, b, c, b, d becomes a, b, d. Every remaining pair of caller and callee is real. It pauses after each few milliseconds of work.
 */
export function* foldRecursion(tree: Tree, functionOf: Int32Array): Generator<void, { tree: Tree; place: Int32Array }> {
  const builder = new TreeBuilder();
  const steps = new PairTable();
  const folded = new Int32Array(tree.parent.length);
  const fold = (node: number) => {
    const from = folded[tree.parent[node]];
    const frame = tree.frame[node];
    let to = steps.get(from, frame);
    if (to < 0) {
      let same = from;
      while (same !== 0 && functionOf[builder.frameOf(same)] !== functionOf[frame]) same = builder.parentOf(same);
      to = builder.child(same === 0 ? from : builder.parentOf(same), frame);
      steps.add(from, frame, to);
    }
    folded[node] = to;
  };
  for (let node = 1; node < folded.length; node++) {
    fold(node);
    if (node % NODES_IN_SLICE === 0) yield;
  }
  const result = builder.finish();
  return { tree: result.tree, place: relocate(folded, result.place) };
}
