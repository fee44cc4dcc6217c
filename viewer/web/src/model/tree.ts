import { PairTable } from "./pair_table";

/** Stacks as a tree of frames, with node 0 as its root and each node after its parent. */
export interface Stacks {
  parent: Int32Array;
  frame: Int32Array;
}

/** Stacks in preorder: the subtree of a node is the `span` nodes that start at it, so that every query is a linear pass. */
export interface Tree extends Stacks {
  span: Int32Array;
}

/** Most nodes have only a few children, which are found sooner in a list than in a hash table. */
const LISTED_CHILDREN = 12;

function resized(values: Int32Array, length: number): Int32Array {
  const grown = new Int32Array(length);
  grown.set(values);
  return grown;
}

/** Builds a tree in which no node has two children with the same frame. */
export class TreeBuilder {
  private parent: Int32Array;
  private frame: Int32Array;
  private firstChild: Int32Array;
  private nextSibling: Int32Array;
  private size = 1;
  private readonly laterChildren = new PairTable();

  constructor(expectedNodes: number) {
    // Room that is never written to costs no memory.
    const room = 1024 + 2 * expectedNodes;
    this.parent = new Int32Array(room);
    this.frame = new Int32Array(room);
    this.firstChild = new Int32Array(room);
    this.nextSibling = new Int32Array(room);
  }

  frameOf(node: number): number {
    return this.frame[node];
  }

  child(parent: number, frame: number): number {
    let listed = 0;
    for (let child = this.firstChild[parent]; child !== 0; child = this.nextSibling[child]) {
      if (this.frame[child] === frame) return child;
      listed++;
    }
    if (this.size === this.parent.length) this.grow();
    const node = this.size;
    if (listed < LISTED_CHILDREN) {
      this.nextSibling[node] = this.firstChild[parent];
      this.firstChild[parent] = node;
    } else {
      const known = this.laterChildren.get(parent, frame);
      if (known >= 0) return known;
      this.laterChildren.add(parent, frame, node);
    }
    this.parent[node] = parent;
    this.frame[node] = frame;
    return this.size++;
  }

  private grow(): void {
    const room = 2 * this.size;
    this.parent = resized(this.parent, room);
    this.frame = resized(this.frame, room);
    this.firstChild = resized(this.firstChild, room);
    this.nextSibling = resized(this.nextSibling, room);
  }

  /** The tree, and where each of the builder's nodes is in it. The builder is used up. */
  finish(): { tree: Tree; place: Int32Array } {
    const { size, parent, frame } = this;
    // First the span of each node, and once it is placed, the place of its next child.
    const next = this.firstChild.fill(1, 0, size);
    for (let node = size - 1; node > 0; node--) next[parent[node]] += next[node];

    const tree = { parent: new Int32Array(size), frame: new Int32Array(size), span: new Int32Array(size) };
    const place = this.nextSibling.subarray(0, size);
    tree.span[0] = size;
    next[0] = 1;
    for (let node = 1; node < size; node++) {
      const at = next[parent[node]];
      next[parent[node]] += next[node];
      tree.parent[at] = place[parent[node]];
      tree.frame[at] = frame[node];
      tree.span[at] = next[node];
      next[node] = at + 1;
      place[node] = at;
    }
    return { tree, place };
  }
}

/**
 * The same nodes without their cycles: a call to a function that is already on the stack goes back to it, so
 * a, b, c, b, d becomes a, b, d. Every remaining pair of caller and callee is real. Only the parents change, so
 * siblings may have the same frame.
 */
export function foldRecursion({ parent, frame }: Tree, functionAt: ArrayLike<number>, functions: number): Stacks {
  const folded = new Int32Array(parent.length);
  // The folded stack of the current node, by level, and the level at which each function was last put on it.
  const nodeAt = new Int32Array(functions + 1);
  const levelOf = new Int32Array(functions);
  // For each node of the real stack, four numbers: itself, its level, and the two entries that it has overwritten.
  let path: Int32Array = new Int32Array(1024);
  let top = 0;
  for (let node = 1; node < parent.length; node++) {
    for (; path[top] !== parent[node]; top -= 4) {
      nodeAt[path[top + 1]] = path[top + 2];
      levelOf[functionAt[path[top]]] = path[top + 3];
    }
    const func = functionAt[node];
    const earlier = levelOf[func];
    const recurs = earlier > 0 && earlier <= path[top + 1] && functionAt[nodeAt[earlier]] === func;
    const level = recurs ? earlier : path[top + 1] + 1;
    top += 4;
    if (top === path.length) path = resized(path, 2 * top);
    path[top] = node;
    path[top + 1] = level;
    path[top + 2] = nodeAt[level];
    path[top + 3] = earlier;
    nodeAt[level] = node;
    levelOf[func] = level;
    folded[node] = nodeAt[level - 1];
  }
  return { parent: folded, frame };
}
