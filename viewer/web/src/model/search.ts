import type { Kind, Model } from "./model";
import { compilePattern, type Matcher, plainText } from "./pattern";

/** 1 for each frame that the pattern matches: by function, or by file and module if no named function matches. */
function matchFrames({ code, functionOf }: Model, pattern: Matcher, asShown: boolean): Uint8Array {
  const { funcs, frames, modules } = code;
  const named = funcs.map(
    ({ name, shortName }, id) => id > 0 && (pattern.test(name) || (asShown && pattern.test(shortName))),
  );
  if (funcs.some((func, id) => named[id] && !func.unnamed)) return Uint8Array.from(functionOf, (func) => +named[func]);
  const inModule = modules.map(({ path }) => pattern.test(path));
  return Uint8Array.from(frames, ({ func, file, line }) => {
    const atLine = asShown && line > 0 && pattern.test(`${file}:${line} ${funcs[func].shortName}:${line}`);
    return +(named[func] || inModule[funcs[func].module] || pattern.test(file) || atLine);
  });
}

/** The texts beside code that some view can be searched by. */
function otherNames({ profiles }: Model): string[] {
  return profiles.flatMap(({ strings, processes }) =>
    strings.concat(
      processes.flatMap(({ command, threads }) => [command.join(" "), ...threads.map(({ name }) => name)]),
      processes.flatMap(({ holders, gc_holders, gc_types }) =>
        [holders, gc_holders, gc_types].flatMap(({ rows }) => rows.flatMap(({ label, type }) => [label, type])),
      ),
    ),
  );
}

/** What `--match` finds. Where that is nothing, the text is looked for as the page shows it, so names can be pasted. */
export class Search {
  /** 1 for each function that matches. */
  readonly funcs: Uint8Array;
  readonly foundCode: boolean;
  private readonly sitesByKind = new Map<Kind, Uint8Array>();
  private nodes: Uint8Array | undefined;

  private constructor(
    private readonly model: Model,
    private readonly frames: Uint8Array,
    private readonly matchers: Matcher[],
  ) {
    this.foundCode = frames.includes(1);
    this.funcs = new Uint8Array(model.code.funcs.length);
    for (let frame = 1; frame < frames.length; frame++) this.funcs[model.functionOf[frame]] |= frames[frame];
  }

  /** Null for an empty query, and the reason for one that is neither a regular expression nor a name. */
  static parse(model: Model, query: string): Search | string | null {
    if (query === "") return null;
    const text = plainText(query);
    let pattern: Matcher;
    try {
      pattern = compilePattern(query);
    } catch (error) {
      const search = new Search(model, matchFrames(model, text, true), [text]);
      const isName = search.foundCode || otherNames(model).some((name) => text.test(name));
      return isName ? search : (error as Error).message.replace(/^.*: /s, "");
    }
    const frames = matchFrames(model, pattern, false);
    return new Search(model, frames.includes(1) ? frames : matchFrames(model, text, true), [pattern, text]);
  }

  /** For what is not code: a process, a module's path, an error. */
  test(text: string): boolean {
    return this.matchers.some((matcher) => matcher.test(text));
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
