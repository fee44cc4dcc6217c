// A counting sort of nodes by function, which may be given a million at a time. Each scattered read has a loop of its own,
// in which the CPU can wait for many cache misses at once.
import type { Model } from "../model/model";

/** Nodes of a tree, and for each the index of its weight. */
export interface Members {
  nodes: Int32Array;
  keys: Int32Array;
}

export interface Bunch extends Members {
  func: number;
  weight: number;
}

export class FunctionSorter {
  /** The caller puts what is to be sorted here. */
  readonly input: Members;
  private readonly funcs: Int32Array;
  private readonly amounts: Float64Array;
  /** By function. Both are zero between sorts. */
  private readonly sizes: Int32Array;
  private readonly sums: Float64Array;

  constructor(private readonly model: Model) {
    const room = Math.max(model.tree.frame.length, ...Object.values(model.sites).map(({ count }) => count));
    this.input = { nodes: new Int32Array(room), keys: new Int32Array(room) };
    this.funcs = new Int32Array(room);
    this.amounts = new Float64Array(room);
    this.sizes = new Int32Array(model.code.funcs.length);
    this.sums = new Float64Array(model.code.funcs.length);
  }

  /** Fills `output` from the start of the input. The root, where a bottom-up stack ends, gets no bunch. */
  sort(weights: Float64Array, output: Members): Bunch[] {
    const { sizes, sums } = this;
    const { length } = output.nodes;
    this.readFunctions(length);
    this.readWeights(length, weights);
    const found = this.tally(length);
    let end = 0;
    const bunches = found.map((func): Bunch => {
      const start = end;
      end += sizes[func];
      // From here on, where the function's next node goes.
      sizes[func] = start;
      const [nodes, keys] = [output.nodes.subarray(start, end), output.keys.subarray(start, end)];
      return { func, weight: sums[func], nodes, keys };
    });
    this.scatter(output);
    for (const func of found) {
      sizes[func] = 0;
      sums[func] = 0;
    }
    return bunches.filter(({ func }) => func !== 0);
  }

  private readFunctions(length: number): void {
    const { funcs, input, model } = this;
    const [nodes, frame, functionOf] = [input.nodes, model.tree.frame, model.functionOf];
    for (let at = 0; at < length; at++) funcs[at] = functionOf[frame[nodes[at]]];
  }

  private readWeights(length: number, weights: Float64Array): void {
    const { amounts } = this;
    const { keys } = this.input;
    for (let at = 0; at < length; at++) amounts[at] = weights[keys[at]];
  }

  /** Returns the functions that occur. */
  private tally(length: number): number[] {
    const { funcs, amounts, sizes, sums } = this;
    const found: number[] = [];
    for (let at = 0; at < length; at++) {
      const func = funcs[at];
      if (sizes[func]++ === 0) found.push(func);
      sums[func] += amounts[at];
    }
    return found;
  }

  private scatter({ nodes: sortedNodes, keys: sortedKeys }: Members): void {
    const { funcs, sizes } = this;
    const { nodes, keys } = this.input;
    for (let at = 0; at < sortedNodes.length; at++) {
      const to = sizes[funcs[at]]++;
      sortedNodes[to] = nodes[at];
      sortedKeys[to] = keys[at];
    }
  }
}
