import { OWNERS } from "../profile/schema";
import { cached } from "./cached";
import type { Model } from "./model";
import { addUp, countByKey, positiveIndices } from "./scope";
import { leadFrames } from "./stacks";

export type GroupBy = "line" | "function";

/** The heap sites whose stacks are led by one line, or by one function. */
export interface Groups {
  ofSite: Int32Array;
  /** One site of each group. */
  example: number[];
}

const cache = new WeakMap<Model, Partial<Record<GroupBy, Groups>>>();

export function groupsOf(model: Model, by: GroupBy): Groups {
  const known = cached(cache, model, (): Partial<Record<GroupBy, Groups>> => ({}));
  known[by] ??= findGroups(model, by);
  return known[by];
}

function findGroups(model: Model, by: GroupBy): Groups {
  const { count, node, ofRow } = model.sites.heap_sites;
  const owners = new Uint8Array(count);
  for (const [{ group_owners }, sites] of ofRow) {
    for (let row = 0; group_owners && row < sites.length; row++) owners[sites[row]] = group_owners[row];
  }
  const standIn = Int32Array.from(model.code.frames, (frame, id) => frame.groups?.[by] ?? id);
  const leads = leadFrames(model);
  const ids = new Int32Array(standIn.length * OWNERS.length).fill(-1);
  const groups: Groups = { ofSite: new Int32Array(count), example: [] };
  for (let site = 0; site < count; site++) {
    const key = standIn[leads[node[site]]] * OWNERS.length + owners[site];
    if (ids[key] < 0) ids[key] = groups.example.push(site) - 1;
    groups.ofSite[site] = ids[key];
  }
  return groups;
}

/** Some sites as the rows of a list: a row for each group, or with no groups for each site. */
export class SiteRows {
  /** The rows that have a listed site. */
  readonly rows: Int32Array;
  /** How many rows there can be. */
  readonly count: number;
  /** With groups: the row of each site, or -1 if the site is not listed. */
  private readonly rowOfListed: Int32Array;
  private readonly stacks: Int32Array;
  private readonly sums = new WeakMap<Float64Array, Float64Array>();
  private readonly leaders = new WeakMap<Float64Array, Int32Array>();

  /** A site is listed if it has some `presence`. */
  constructor(
    readonly groups: Groups | null,
    presence: Float64Array,
  ) {
    this.rowOfListed = groups ? listedGroups(groups, presence) : new Int32Array(0);
    this.stacks = countByKey(this.rowOfListed, groups?.example.length ?? 0);
    this.count = groups ? this.stacks.length : presence.length;
    this.rows = positiveIndices(groups ? this.stacks : presence);
  }

  /** A figure of the sites, for each row. */
  sum(weights: Float64Array): Float64Array {
    if (!this.groups) return weights;
    return cached(this.sums, weights, () => {
      const sums = new Float64Array(this.count);
      addUp(sums, this.rowOfListed, weights);
      return sums;
    });
  }

  rowOf(site: number): number {
    return this.groups ? this.groups.ofSite[site] : site;
  }

  stacksIn(row: number): number {
    return this.groups ? this.stacks[row] : 1;
  }

  sitesOf(row: number): Int32Array {
    const { groups, rowOfListed } = this;
    if (!groups) return Int32Array.of(row);
    const sites = new Int32Array(this.stacks[row]);
    for (let site = 0, found = 0; found < sites.length; site++) if (rowOfListed[site] === row) sites[found++] = site;
    return sites;
  }

  /** The site that stands for a row: its heaviest. */
  leader(row: number, weights: Float64Array): number {
    if (!this.groups) return row;
    const leaders = cached(this.leaders, weights, () => heaviestByKey(this.rowOfListed, this.count, weights));
    return leaders[row] < 0 ? this.groups.example[row] : leaders[row];
  }
}

function listedGroups({ ofSite }: Groups, presence: Float64Array): Int32Array {
  const groups = new Int32Array(ofSite.length);
  for (let site = 0; site < groups.length; site++) groups[site] = presence[site] > 0 ? ofSite[site] : -1;
  return groups;
}

/** For each key, the first index that has its highest weight, or -1. */
function heaviestByKey(keys: Int32Array, keyCount: number, weights: Float64Array): Int32Array {
  const indices = new Int32Array(keyCount).fill(-1);
  const highest = new Float64Array(keyCount).fill(-1);
  for (let at = 0; at < keys.length; at++) {
    if (keys[at] < 0 || weights[at] <= highest[keys[at]]) continue;
    highest[keys[at]] = weights[at];
    indices[keys[at]] = at;
  }
  return indices;
}
