// Reads the regular expressions of `--match`, which docs/reports.md describes.
import { Automaton, type Node, type Piece } from "./automaton";

const DEEPEST_GROUP = 32;
const MOST_REPEATS = 255;
const MOST_NODES = 20_000;

const CLASSES: Record<string, string> = {
  alnum: "0-9A-Za-z",
  alpha: "A-Za-z",
  blank: " \\t",
  cntrl: "\\0-\\x1f\\x7f",
  digit: "0-9",
  graph: "!-~",
  lower: "a-z",
  print: " -~",
  punct: "!-/:-@\\[-`{-~",
  space: "\\t-\\r ",
  upper: "A-Z",
  xdigit: "0-9A-Fa-f",
};
/** JavaScript's own \s has spaces beyond ASCII. */
const SHORTHANDS: Record<string, string> = {
  "\\d": "\\d",
  "\\D": "\\D",
  "\\w": "\\w",
  "\\W": "\\W",
  "\\s": CLASSES.space,
  "\\S": "\\0-\\x08\\x0e-\\x1f!-\\u{10ffff}",
};
const ANCHORS: Record<string, Node["allows"]> = {
  "^": (before) => before === "end",
  $: (_before, after) => after === "end",
  "\\b": (before, after) => (before === "word") !== (after === "word"),
  "\\B": (before, after) => (before === "word") === (after === "word"),
  "\\<": (before, after) => before !== "word" && after === "word",
  "\\>": (before, after) => before === "word" && after !== "word",
};
const QUANTIFIER = /^([*+?]|\{(\d+,?\d*|,\d+)\})/;
const COUNTS: Record<string, string> = { "*": "0,", "+": "1,", "?": "0,1" };

/** Reads a pattern from its start. Only single characters are left to JavaScript's engine. */
class Parser {
  private nodes = 0;

  constructor(private rest: string) {}

  parse(): Piece {
    const whole = this.alternatives(0);
    if (this.rest !== "") throw new Error("Unmatched ')'");
    return whole;
  }

  private take(token: RegExp): string | undefined {
    const text = token.exec(this.rest)?.[0];
    this.rest = this.rest.slice(text?.length ?? 0);
    return text;
  }

  private node(node: Node): Node {
    if (++this.nodes > MOST_NODES) throw new Error("The pattern is too large");
    return node;
  }

  private alternatives(depth: number): Piece {
    if (depth > DEEPEST_GROUP) throw new Error("Groups are nested too deeply");
    const branches: Piece[][] = [[]];
    while (this.rest !== "" && this.rest[0] !== ")") {
      if (this.take(/^\|/)) branches.push([]);
      else branches[branches.length - 1].push(this.item(depth));
    }
    return (next) =>
      this.node({ next: branches.map((items) => items.reduceRight((after, item) => item(after), next)) });
  }

  private item(depth: number): Piece {
    if (this.take(QUANTIFIER)) throw new Error("Nothing to repeat");
    const anchor = this.take(/^(\\[bB<>]|[$^])/);
    if (anchor) return (next) => this.node({ allows: ANCHORS[anchor], next: [next] });
    const once = this.take(/^\((\?:)?/) ? this.group(depth) : this.character();
    const quantifier = this.take(QUANTIFIER);
    return quantifier ? this.repeat(once, COUNTS[quantifier] ?? quantifier.slice(1, -1)) : once;
  }

  private group(depth: number): Piece {
    const inside = this.alternatives(depth + 1);
    if (!this.take(/^\)/)) throw new Error("Unterminated group");
    return inside;
  }

  private character(): Piece {
    const source = this.take(/^\./) ?? (this.take(/^\[/) ? this.set() : `[${this.member().source}]`);
    const set = new RegExp(source, "su");
    return (next) => this.node({ set, next: [next] });
  }

  private repeat(once: Piece, counts: string): Piece {
    // Whether a repeat is lazy does not change whether there is a match.
    this.take(/^\?/);
    const [first, last = first] = counts.split(",");
    const [least, most] = [Number(first), Number(last || first)];
    if (most > MOST_REPEATS) throw new Error("Too many repeats");
    if (least > most) throw new Error("The counts of a repeat are out of order");
    return (next) => {
      let start = this.node({ next: [next] });
      if (last === "") start.next.push(once(start));
      for (let count = least; count < most; count++) start = this.node({ next: [once(start), next] });
      for (let count = 0; count < least; count++) start = once(start);
      return start;
    };
  }

  private member(): { source: string; isClass: boolean } {
    const token = this.take(/^\\?./su);
    if (!token) throw new Error("Unterminated set");
    if (token in SHORTHANDS) return { source: SHORTHANDS[token], isClass: true };
    if (/^\\[0-9A-Za-z]?$/.test(token)) throw new Error(`${token} means nothing`);
    return { source: `\\u{${token.replace(/^\\/, "").codePointAt(0)?.toString(16)}}`, isClass: false };
  }

  private setMember(): { source: string; isClass: boolean } {
    const name = this.take(/^\[:.*?:\]/s)?.slice(2, -2);
    if (name === undefined) return this.member();
    if (!Object.hasOwn(CLASSES, name)) throw new Error(`There is no class [:${name}:]`);
    return { source: CLASSES[name], isClass: true };
  }

  private set(): string {
    let source = this.take(/^\^/) ?? "";
    do {
      const from = this.setMember();
      source += from.source;
      if (!this.take(/^-(?!\])/)) continue;
      const to = this.setMember();
      if (from.isClass || to.isClass) throw new Error("A range must be between two characters");
      source += `-${to.source}`;
    } while (!this.take(/^\]/));
    return `[${source}]`;
  }
}

export interface Matcher {
  test(text: string): boolean;
}

/** Throws an Error that says what is wrong with the text. */
export function compilePattern(text: string): Matcher {
  const ignoresCase = !/[A-Z]/.test(text.replace(/\\./gs, "")) && !text.includes("[:upper:]");
  return new Automaton(new Parser(text).parse(), ignoresCase);
}

export function escapePattern(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** Finds the text as it is, where it has a word and cuts none: `a.c:17` is not in `data.c:170`. */
export function plainText(text: string): Matcher {
  const wanted = text.trim();
  const test = (name: string) => {
    for (let at = name.indexOf(wanted); at >= 0; at = name.indexOf(wanted, at + 1)) {
      if (!/\w/.test(name.charAt(at - 1) + name.charAt(at + wanted.length))) return true;
    }
    return false;
  };
  return { test: /\w/.test(wanted) ? test : () => false };
}
