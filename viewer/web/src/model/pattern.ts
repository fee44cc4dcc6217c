// Adapts the regular expressions of `--match`, which docs/reports.md describes, to JavaScript's engine.

const DEEPEST_GROUP = 32;
const MOST_REPEATS = 255;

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
const ANCHORS: Record<string, string> = { "\\b": "\\b", "\\B": "\\B", "\\<": "\\b(?=\\w)", "\\>": "\\b(?<=\\w)" };

/** Reads a pattern from its start, and gives the same in JavaScript's syntax. */
class Translator {
  private depth = 0;
  private canRepeat = false;

  constructor(private rest: string) {}

  translate(): string {
    let source = "";
    while (this.rest !== "") source += this.next();
    return source;
  }

  private take(token: RegExp): string | undefined {
    const text = token.exec(this.rest)?.[0];
    this.rest = this.rest.slice(text?.length ?? 0);
    return text;
  }

  private next(): string {
    const quantifier = this.take(/^([*+?]|\{(\d+,?\d*|,\d+)\})/);
    if (quantifier) return this.repeat(quantifier);
    const anchor = this.take(/^(\\[bB<>]|[$^|])/);
    const opens = !anchor && this.take(/^\((\?:)?/);
    this.canRepeat = !anchor && !opens;
    if (anchor) return ANCHORS[anchor] ?? anchor;
    if (opens) {
      if (++this.depth > DEEPEST_GROUP) throw new Error("Groups are nested too deeply");
      return "(?:";
    }
    if (this.take(/^\)/)) {
      this.depth--;
      return ")";
    }
    if (this.take(/^\./)) return ".";
    return this.take(/^\[/) ? this.set() : `[${this.member().source}]`;
  }

  private repeat(quantifier: string): string {
    if (!this.canRepeat) throw new Error("Nothing to repeat");
    if (quantifier.match(/\d+/g)?.some((count) => Number(count) > MOST_REPEATS)) throw new Error("Too many repeats");
    this.canRepeat = false;
    this.take(/^\?/);
    return quantifier.replace("{,", "{0,");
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

export class Pattern {
  private readonly expression: RegExp;
  private readonly ignoresCase: boolean;

  /** Throws an Error that says what is wrong with the text. */
  constructor(text: string) {
    this.expression = new RegExp(new Translator(text).translate(), "su");
    this.ignoresCase = !/[A-Z]/.test(text.replace(/\\./gs, "")) && !text.includes("[:upper:]");
    // An expression that is too large fails only when it is first used.
    this.test("");
  }

  test(text: string): boolean {
    return this.expression.test(this.ignoresCase ? text.replace(/[A-Z]+/g, (word) => word.toLowerCase()) : text);
  }
}
