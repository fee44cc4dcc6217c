import type { Process } from "../profile/schema";

/** The sites of one kind. Rows that read the same are one site, whatever their thread, process or address. */
export interface Sites {
  count: number;
  /** The innermost node of each site's stack. */
  node: Int32Array;
  /** The frame that names each site's traced function, or its managed type. */
  label: Int32Array;
  ofRow: Map<Process, Int32Array>;
}

/** The rows of one process's table, each with its node in the tree's builder and its label. */
export interface SiteKeys {
  process: Process;
  nodes: Int32Array;
  labels: Int32Array;
}

/**
 * Numbers the sites in the order of their nodes, so that a pass over them reads the tree front to back. `place` leads
 * from the builder's nodes to the tree's. `firstAt` has a zero for each node, and is left so.
 */
export function numberSites(tables: SiteKeys[], place: Int32Array, firstAt: Int32Array): Sites {
  // The distinct labels of each node form a list. Its entries count from 1, in order of their first row.
  const rows = tables.reduce((total, { nodes }) => total + nodes.length, 0);
  const [labelOf, next] = [new Int32Array(rows + 1), new Int32Array(rows + 1)];
  let count = 0;
  const entries = tables.map(({ nodes, labels }) => {
    const entryOfRow = new Int32Array(nodes.length);
    for (let row = 0; row < nodes.length; row++) {
      const node = place[nodes[row]];
      let entry = firstAt[node];
      while (entry !== 0 && labelOf[entry] !== labels[row]) entry = next[entry];
      if (entry === 0) {
        entry = ++count;
        labelOf[entry] = labels[row];
        next[entry] = firstAt[node];
        firstAt[node] = entry;
      }
      entryOfRow[row] = entry;
    }
    return entryOfRow;
  });

  const [node, label, siteOf] = [new Int32Array(count), new Int32Array(count), new Int32Array(count + 1)];
  for (let at = firstAt.length - 1, site = count; site > 0; at--) {
    for (let entry = firstAt[at]; entry !== 0; entry = next[entry]) {
      siteOf[entry] = --site;
      node[site] = at;
      label[site] = labelOf[entry];
    }
    firstAt[at] = 0;
  }
  const ofRow = new Map(tables.map(({ process }, table) => [process, relocate(entries[table], siteOf)]));
  return { count, node, label, ofRow };
}

function relocate(indices: Int32Array, place: Int32Array): Int32Array {
  for (let at = 0; at < indices.length; at++) indices[at] = place[indices[at]];
  return indices;
}
