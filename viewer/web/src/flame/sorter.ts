// A counting sort of nodes by function, which may be given a million at a time. Each scattered read has a loop of its own,
// in which the CPU can wait for many cache misses at once.
import type { Model } from "../model/model";

/** Nodes of a tree, and for each its weight and the index of that. */
export interface Members {
  nodes: Int32Array;
  keys: Int32Array;
  amounts: Float64Array;
}

export interface Bunch extends Members {
  func: number;
  weight: number;
}

export class FunctionSorter {
  /** The caller puts what is to be sorted here. */
  readonly input: Members;
  private readonly funcs: Int32Array;
  /** By function. Both are zero between sorts. */
  private readonly sizes: Int32Array;
  private readonly sums: Float64Array;

  constructor(private readonly model: Model) {
    const room = Math.max(model.tree.frame.length, ...Object.values(model.sites).map(({ count }) => count));
    this.input = { nodes: new Int32Array(room), keys: new Int32Array(room), amounts: new Float64Array(room) };
    this.funcs = new Int32Array(room);
    this.sizes = new Int32Array(model.code.funcs.length);
    this.sums = new Float64Array(model.code.funcs.length);
  }

  /** Fills `output` from the start of the input. The root, where a bottom-up stack ends, gets no bunch. */
  sort(output: Members): Bunch[] {
    const { sizes, sums } = this;
    const { length } = output.nodes;
    this.readFunctions(length);
    const found = this.tally(length);
    let end = 0;
    const bunches = found.map((func): Bunch => {
      const start = end;
      end += sizes[func];
      // From here on, where the function's next node goes.
      sizes[func] = start;
      const nodes = output.nodes.subarray(start, end);
      const keys = output.keys.subarray(start, end);
      return { func, weight: sums[func], nodes, keys, amounts: output.amounts.subarray(start, end) };
    });
    this.scatter(output);
    for (const func of found) {
      sizes[func] = 0;
      sums[func] = 0;
    }
    return bunches.filter(({ func }) => func !== 0);
  }

  private readFunctions(length: number): void {
    const { funcs } = this;
    const { nodes } = this.input;
    const { functionAt } = this.model;
    for (let at = 0; at < length; at++) funcs[at] = functionAt[nodes[at]];
  }

  /** Returns the functions that occur. */
  private tally(length: number): number[] {
    const { funcs, sizes, sums } = this;
    const { amounts } = this.input;
    const found: number[] = [];
    for (let at = 0; at < length; at++) {
      const func = funcs[at];
      if (sizes[func]++ === 0) found.push(func);
      sums[func] += amounts[at];
    }
    return found;
  }

  private scatter({ nodes: sortedNodes, keys: sortedKeys, amounts: sortedAmounts }: Members): void {
    const { funcs, sizes } = this;
    const { nodes, keys, amounts } = this.input;
    for (let at = 0; at < sortedNodes.length; at++) {
      const to = sizes[funcs[at]]++;
      sortedNodes[to] = nodes[at];
      sortedKeys[to] = keys[at];
      sortedAmounts[to] = amounts[at];
    }
  }
}
