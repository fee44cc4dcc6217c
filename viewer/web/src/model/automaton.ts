// Matches a regular expression in time that is linear in the text. JavaScript's own engine backtracks, and takes
// years over `(\w+:*)+Foo` on a long name.

/** What lies on one side of a place in the text. */
export type Side = "end" | "word" | "other";

/** A node of a nondeterministic automaton. To pass it takes a character of `set`, or a place that `allows` accepts. */
export interface Node {
  set?: RegExp;
  allows?: (before: Side, after: Side) => boolean;
  next: Node[];
}

/** A part of an expression. Given the node that follows it, it makes its own nodes and returns the first. */
export type Piece = (next: Node) => Node;

/** The nodes that the text so far has led to. `moves` is filled in as characters are met. */
interface State {
  nodes: Node[];
  before: Side;
  moves: State[];
}

const MOST_STATES = 2000;
const END_OF_TEXT = 0;
const MATCHED: State = { nodes: [], before: "end", moves: [] };

export class Automaton {
  private readonly accept: Node = { next: [] };
  private readonly start: Node;
  private readonly numbers = new Map<Node, number>();
  private readonly states = new Map<string, State>();

  constructor(
    expression: Piece,
    private readonly ignoresCase: boolean,
  ) {
    this.start = expression(this.accept);
  }

  /** Whether the expression matches anywhere in the text. */
  test(text: string): boolean {
    let state = this.stateOf([], "end");
    for (let at = 0; at < text.length && state !== MATCHED; at++) {
      const point = text.codePointAt(at) as number;
      if (point > 0xffff) at++;
      state.moves[point + 1] ??= this.move(state, String.fromCodePoint(point));
      state = state.moves[point + 1];
    }
    if (state === MATCHED) return true;
    state.moves[END_OF_TEXT] ??= this.move(state, "");
    return state.moves[END_OF_TEXT] === MATCHED;
  }

  private move({ nodes, before }: State, character: string): State {
    const after = character === "" ? "end" : /\w/.test(character) ? "word" : "other";
    const folded = this.ignoresCase && /[A-Z]/.test(character) ? character.toLowerCase() : character;
    const reached = new Set([this.start, ...nodes]);
    const passed = new Set<Node>();
    for (const { set, allows, next } of reached) {
      const isOpen = set ? set.test(folded) : (allows?.(before, after) ?? true);
      if (isOpen) for (const node of next) (set ? passed : reached).add(node);
    }
    return reached.has(this.accept) ? MATCHED : this.stateOf([...passed], after);
  }

  private stateOf(nodes: Node[], before: Side): State {
    for (const node of nodes) if (!this.numbers.has(node)) this.numbers.set(node, this.numbers.size);
    const key = `${before} ${nodes.map((node) => this.numbers.get(node)).sort()}`;
    if (this.states.size > MOST_STATES) this.states.clear();
    const state = this.states.get(key) ?? { nodes, before, moves: [] };
    this.states.set(key, state);
    return state;
  }
}
