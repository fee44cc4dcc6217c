import type { Column, Process, Profile } from "../profile/schema";
import { Code } from "./code";
import { numberSites, type SiteKeys, type Sites } from "./sites";
import { foldRecursion, type Stacks, type Tree, TreeBuilder } from "./tree";

export const KINDS = [
  "heap_sites",
  "call_sites",
  "mapping_sites",
  "managed_sites",
  "bad_frees",
  "open_descriptors",
] as const;
export type Kind = (typeof KINDS)[number];

export interface Model {
  /** Of one profile, of the old and the new one, or of a series in order of time. */
  role: "single" | "diff" | "series";
  profiles: Profile[];
  code: Code;
  /** `code.frames[i].func`, as a column for the inner loops. */
  functionOf: Int32Array;
  tree: Tree;
  /** The function of each node, in as few bytes as will do: a bottom-up graph reads millions at random. */
  functionAt: Uint16Array | Int32Array;
  /** The same nodes with their recursion folded. On a large tree that takes too long to do at a click. */
  folded: Stacks;
  sites: Record<Kind, Sites>;
}

/** Merges the stacks of the profiles into one tree with inlined frames spelled out. */
export function buildModel(profiles: Profile[], role: Model["role"]): Model {
  const code = new Code(role === "diff");
  const stacks = new TreeBuilder(Math.max(...profiles.map(({ nodes }) => nodes.rows)));
  const keys = KINDS.map((): SiteKeys[] => []);
  // The newest first, so that a diff shows today's files and modules.
  for (const profile of [...profiles].reverse()) {
    const nodeOf = addStacks(profile, code.add(profile), stacks);
    const labelOfName = new Int32Array(profile.strings.length);
    const keysOf = (process: Process, kind: Kind): SiteKeys => {
      const table = process[kind];
      const { rows, stack } = table;
      const names: Column = "type" in table ? table.type : table.function;
      const [nodes, labels] = [new Int32Array(rows), new Int32Array(rows)];
      for (let row = 0; row < rows; row++) {
        const name = names[row];
        labelOfName[name] ||= code.marker(profile.strings[name], profile.short_names[name]);
        labels[row] = labelOfName[name];
        const node = nodeOf[stack[row]];
        // A call's stack ends in the function called. A heap site's does not: `malloc` would hide its callers.
        const isWhole = kind === "heap_sites" || code.funcOf(stacks.frameOf(node)).name === profile.strings[name];
        nodes[row] = isWhole && node !== 0 ? node : stacks.child(node, labels[row]);
      }
      return { process, nodes, labels };
    };
    for (const process of profile.processes) {
      for (const [index, kind] of KINDS.entries()) keys[index].push(keysOf(process, kind));
    }
  }
  const { tree, place } = stacks.finish();
  const firstAt = new Int32Array(place.length);
  const sites = Object.fromEntries(KINDS.map((kind, index) => [kind, numberSites(keys[index], place, firstAt)]));
  const functionOf = Int32Array.from(code.frames, (frame) => frame.func);
  const functionAt = new (code.funcs.length <= 2 ** 16 ? Uint16Array : Int32Array)(tree.frame.length);
  for (let node = 0; node < functionAt.length; node++) functionAt[node] = functionOf[tree.frame[node]];
  const folded = foldRecursion(tree, functionAt, code.funcs.length);
  return { role, profiles, code, functionOf, tree, functionAt, folded, sites: sites as Record<Kind, Sites> };
}

function addStacks({ nodes, frames }: Profile, frameIds: Int32Array, stacks: TreeBuilder): Int32Array {
  const nodeOf = new Int32Array(nodes.rows);
  const chain = new Int32Array(frames.rows);
  const inlinedInto = Int32Array.from(frames.inlined_into);
  const { rows, frame: innermost, parent_distance } = nodes;
  for (let row = 1; row < rows; row++) {
    let length = 0;
    for (let frame = innermost[row]; frame !== 0; frame = inlinedInto[frame]) chain[length++] = frameIds[frame];
    let node = nodeOf[row - parent_distance[row]];
    while (length > 0) node = stacks.child(node, chain[--length]);
    nodeOf[row] = node;
  }
  return nodeOf;
}
