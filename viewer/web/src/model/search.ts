import type { Kind, Model } from "./model";
import { Pattern } from "./pattern";

/** A pattern, tried on the names of functions, or on files and modules if no function that has a name matches. */
export class Search {
  /** 1 for each function that matches. */
  readonly funcs: Uint8Array;
  private readonly frames: Uint8Array;
  private readonly sitesByKind = new Map<Kind, Uint8Array>();
  private nodes: Uint8Array | undefined;

  private constructor(
    private readonly model: Model,
    readonly pattern: Pattern,
  ) {
    const { funcs, frames, modules } = model.code;
    this.funcs = Uint8Array.from(funcs, (func, id) => +(id > 0 && pattern.test(func.name)));
    if (funcs.some((func, id) => this.funcs[id] && !func.unnamed)) {
      this.frames = Uint8Array.from(model.functionOf, (func) => this.funcs[func]);
      return;
    }
    const inModule = modules.map(({ path }) => pattern.test(path));
    this.frames = Uint8Array.from(
      frames,
      ({ func, file }) => this.funcs[func] | +(inModule[funcs[func].module] || pattern.test(file)),
    );
    for (const [frame, func] of model.functionOf.entries()) this.funcs[func] |= this.frames[frame];
  }

  /** Null for an empty query, and the reason for one that is not a regular expression. */
  static parse(model: Model, query: string): Search | string | null {
    if (query === "") return null;
    let pattern: Pattern;
    try {
      pattern = new Pattern(query);
    } catch (error) {
      return (error as Error).message.replace(/^.*: /s, "");
    }
    return new Search(model, pattern);
  }

  /** 1 for each site with a match in its stack or its traced function. */
  sites(kind: Kind): Uint8Array {
    let matched = this.sitesByKind.get(kind);
    if (matched) return matched;
    this.nodes ??= this.matchNodes();
    const { node, label } = this.model.sites[kind];
    matched = new Uint8Array(node.length);
    for (let site = 0; site < node.length; site++) matched[site] = this.nodes[node[site]] | this.frames[label[site]];
    this.sitesByKind.set(kind, matched);
    return matched;
  }

  /** The weights, with zero for each site that does not match. */
  keep(kind: Kind, weights: Float64Array): Float64Array {
    const matched = this.sites(kind);
    const kept = new Float64Array(weights.length);
    for (let site = 0; site < weights.length; site++) kept[site] = weights[site] * matched[site];
    return kept;
  }

  private matchNodes(): Uint8Array {
    const { tree } = this.model;
    const nodes = new Uint8Array(tree.frame.length);
    for (let node = 1; node < nodes.length; node++) {
      if (!this.frames[tree.frame[node]]) continue;
      nodes.fill(1, node, node + tree.span[node]);
      node += tree.span[node] - 1;
    }
    return nodes;
  }
}
