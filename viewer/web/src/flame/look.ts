import { styleColor } from "../app/session";
import { cached } from "../model/cached";
import type { Code } from "../model/code";
import type { Unit } from "../model/metrics";
import type { Search } from "../model/search";
import { hueOf } from "../widgets/basics";
import { format, formatChange } from "../widgets/format";
import type { Box, FlameGraph } from "./graph";
import type { Look } from "./paint";

/** The two profiles of a diff, as `FlameGraph.byKey` gives them. */
export interface Sides {
  before: Float64Array;
  after: Float64Array;
}

const COLORS = ["application", "library", "managed", "managed-library", "runtime", "match", "grew", "shrank", "even"];

/** Mixes two colours written #rrggbb. */
function mix(from: string, to: string, amount: number): string {
  const channel = (color: string, at: number) => Number.parseInt(color.slice(at, at + 2), 16);
  return `rgb(${[1, 3, 5].map((at) => Math.round(channel(from, at) * (1 - amount) + channel(to, at) * amount))})`;
}

export function rootName(graph: FlameGraph, whole: number): string {
  return graph.root.weight < whole ? "the matches" : "all";
}

export function makeLook(
  code: Code,
  graph: FlameGraph,
  whole: number,
  unit: Unit,
  search: Search | null,
  sides?: Sides,
): Look {
  const color = Object.fromEntries(COLORS.map((name) => [name, styleColor(name)]));
  const changes = new Map<Box, number>();
  const change = (box: Box, { before, after }: Sides) => {
    if (!changes.has(box)) changes.set(box, graph.total(box, after) - graph.total(box, before));
    return changes.get(box) as number;
  };
  const shades = new Map<number, string>();
  const fill = (box: Box) => {
    if (search?.funcs[box.func]) return color.match;
    if (sides) {
      const share = change(box, sides) / box.weight;
      return mix(color.even, share > 0 ? color.grew : color.shrank, Math.sqrt(Math.abs(share)));
    }
    if (!box.parent) return color.even;
    // A shade of its own lets the eye follow a function through the graph.
    const shade = () => mix(color[hueOf(code.funcs[box.func])], color.even, ((box.func * 0.618) % 1) * 0.45);
    return cached(shades, box.func, shade);
  };
  return {
    fill,
    label: (box) => (box.parent ? code.funcs[box.func].shortName : rootName(graph, whole)),
    amount: (box) => (sides ? formatChange(change(box, sides), unit) : format(box.weight, unit)),
    faded: (box) => !!search && !search.funcs[box.func],
    ink: styleColor("text"),
    muted: color.runtime,
  };
}
