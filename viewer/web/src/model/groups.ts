import { OWNERS } from "../profile/schema";
import type { Model } from "./model";
import { indicesWhere } from "./scope";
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
  const known = cache.get(model) ?? {};
  cache.set(model, known);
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
  private readonly sites: Int32Array;
  private readonly stacks: Int32Array;
  private readonly sums = new WeakMap<Float64Array, Float64Array>();
  private readonly leaders = new WeakMap<Float64Array, Int32Array>();

  /** A site is listed if it has some `presence`. */
  constructor(
    readonly groups: Groups | null,
    presence: Float64Array,
  ) {
    const sites = indicesWhere(presence.length, (site) => presence[site] > 0);
    const stacks = new Int32Array(groups?.example.length ?? 0);
    for (let at = 0; groups && at < sites.length; at++) stacks[groups.ofSite[sites[at]]]++;
    this.sites = sites;
    this.stacks = stacks;
    this.count = groups ? stacks.length : presence.length;
    this.rows = groups ? indicesWhere(stacks.length, (row) => stacks[row] > 0) : sites;
  }

  /** A figure of the sites, for each row. */
  sum(weights: Float64Array): Float64Array {
    const { groups, sites } = this;
    let sums = groups ? this.sums.get(weights) : weights;
    if (sums) return sums;
    sums = new Float64Array(this.count);
    for (let at = 0; groups && at < sites.length; at++) sums[groups.ofSite[sites[at]]] += weights[sites[at]];
    this.sums.set(weights, sums);
    return sums;
  }

  rowOf(site: number): number {
    return this.groups ? this.groups.ofSite[site] : site;
  }

  stacksIn(row: number): number {
    return this.groups ? this.stacks[row] : 1;
  }

  sitesOf(row: number): Int32Array {
    const { groups, sites } = this;
    if (!groups) return Int32Array.of(row);
    return indicesWhere(sites.length, (at) => groups.ofSite[sites[at]] === row).map((at) => sites[at]);
  }

  /** The site that stands for a row: its heaviest. */
  leader(row: number, weights: Float64Array): number {
    const { groups, sites } = this;
    if (!groups) return row;
    let leaders = this.leaders.get(weights);
    if (!leaders) {
      leaders = new Int32Array(this.count).fill(-1);
      for (let at = 0; at < sites.length; at++) {
        const group = groups.ofSite[sites[at]];
        if (leaders[group] < 0 || weights[sites[at]] > weights[leaders[group]]) leaders[group] = sites[at];
      }
      this.leaders.set(weights, leaders);
    }
    return leaders[row] < 0 ? groups.example[row] : leaders[row];
  }
}
