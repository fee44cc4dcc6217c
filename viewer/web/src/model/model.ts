import type { Column, Process, Profile } from "../profile/schema";
import { Code } from "./code";
import { PairTable } from "./pair_table";
import { relocate, type Tree, TreeBuilder } from "./tree";

export const KINDS = [
  "heap_sites",
  "call_sites",
  "mapping_sites",
  "managed_sites",
  "bad_frees",
  "open_descriptors",
] as const;
export type Kind = (typeof KINDS)[number];

/** The sites of one kind. Rows that read the same are one site, whatever their thread, process or address. */
export interface Sites {
  count: number;
  /** The innermost node of each site's stack. */
  node: Int32Array;
  /** The frame that names each site's traced function, or its managed type. */
  label: Int32Array;
  ofRow: Map<Process, Int32Array>;
}

export interface Model {
  /** Of one profile, of the old and the new one, or of a series in order of time. */
  role: "single" | "diff" | "series";
  profiles: Profile[];
  code: Code;
  /** `code.frames[i].func`, as a column for the inner loops. */
  functionOf: Int32Array;
  tree: Tree;
  sites: Record<Kind, Sites>;
}

class SitesBuilder {
  /** By node, its first site plus one. Most nodes have no other, which then costs no hashing. */
  private firstAt = new Int32Array(0);
  private readonly later = new PairTable();
  private readonly nodes: number[] = [];
  private readonly labels: number[] = [];
  private readonly ofRow = new Map<Process, Int32Array>();

  add(process: Process, rows: number, labelOf: (row: number) => number, nodeOf: (row: number) => number): void {
    const sites = new Int32Array(rows);
    for (let row = 0; row < rows; row++) {
      sites[row] = this.site(nodeOf(row), labelOf(row));
    }
    this.ofRow.set(process, sites);
  }

  private site(node: number, label: number): number {
    if (node >= this.firstAt.length) {
      const grown = new Int32Array(2 * node + 1);
      grown.set(this.firstAt);
      this.firstAt = grown;
    }
    const first = this.firstAt[node] - 1;
    if (first < 0) {
      this.firstAt[node] = this.nodes.length + 1;
    } else {
      const known = this.labels[first] === label ? first : this.later.get(node, label);
      if (known >= 0) return known;
      this.later.add(node, label, this.nodes.length);
    }
    this.labels.push(label);
    return this.nodes.push(node) - 1;
  }

  /** Numbers the sites in the order of their nodes, so that a pass over them reads the tree front to back. */
  finish(place: Int32Array): Sites {
    const count = this.nodes.length;
    const nodes = relocate(new Int32Array(this.nodes), place);
    const starts = new Int32Array(count > 0 ? place.length + 1 : 0);
    for (let site = 0; site < count; site++) starts[nodes[site] + 1]++;
    for (let node = 1; node < starts.length; node++) starts[node] += starts[node - 1];
    const [node, label, moved] = [new Int32Array(count), new Int32Array(count), new Int32Array(count)];
    for (let site = 0; site < count; site++) {
      moved[site] = starts[nodes[site]]++;
      node[moved[site]] = nodes[site];
      label[moved[site]] = this.labels[site];
    }
    const ofRow = new Map([...this.ofRow].map(([process, sites]) => [process, relocate(sites, moved)]));
    return { count, node, label, ofRow };
  }
}

/** Merges the stacks of the profiles into one tree with inlined frames spelled out. */
export function buildModel(profiles: Profile[], role: Model["role"]): Model {
  const code = new Code(role === "diff");
  const stacks = new TreeBuilder(Math.max(...profiles.map(({ nodes }) => nodes.rows)));
  const builders = KINDS.map(() => new SitesBuilder());
  // The newest first, so that a diff shows today's files and modules.
  for (const profile of [...profiles].reverse()) {
    const nodeOf = addStacks(profile, code.add(profile), stacks);
    const labels = new Int32Array(profile.strings.length);
    const label = (name: number) => {
      labels[name] ||= code.marker(profile.strings[name], profile.short_names[name]);
      return labels[name];
    };
    for (const process of profile.processes) {
      KINDS.forEach((kind, index) => {
        const table = process[kind];
        const names: Column = "type" in table ? table.type : table.function;
        builders[index].add(
          process,
          table.rows,
          (row) => label(names[row]),
          (row) => {
            const node = nodeOf[table.stack[row]];
            // A call's stack ends in the function called. A heap site's does not: `malloc` would hide its callers.
            if (kind === "heap_sites" && node !== 0) return node;
            const named = code.funcOf(stacks.frameOf(node)).name === profile.strings[names[row]];
            return named && node !== 0 ? node : stacks.child(node, label(names[row]));
          },
        );
      });
    }
  }
  const { tree, place } = stacks.finish();
  const sites = Object.fromEntries(KINDS.map((kind, index) => [kind, builders[index].finish(place)]));
  const functionOf = Int32Array.from(code.frames, (frame) => frame.func);
  return { role, profiles, code, functionOf, tree, sites: sites as Record<Kind, Sites> };
}

function addStacks({ nodes, frames }: Profile, frameIds: Int32Array, stacks: TreeBuilder): Int32Array {
  const nodeOf = new Int32Array(nodes.rows);
  const chain = new Int32Array(frames.rows);
  const inlinedInto = Int32Array.from(frames.inlined_into);
  for (let row = 1; row < nodes.rows; row++) {
    let length = 0;
    for (let frame = nodes.frame[row]; frame !== 0; frame = inlinedInto[frame]) chain[length++] = frameIds[frame];
    let node = nodeOf[row - nodes.parent_distance[row]];
    while (length > 0) node = stacks.child(node, chain[--length]);
    nodeOf[row] = node;
  }
  return nodeOf;
}
