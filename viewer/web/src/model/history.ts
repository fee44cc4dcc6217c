import type { HeapSample, Process } from "../profile/schema";
import { Listing } from "./listing";
import { countByKey, firstRows, indicesWhere, positiveIndices, type Scope, sum } from "./scope";

/** What a site held. A sample lists only the largest sites, so `most` can be above `least`. */
export interface Held {
  least: number;
  most: number;
}

export interface Growth {
  before: Held;
  after: Held;
  change: Held;
}

/** The size of the whole heap from a time on. */
export interface Level {
  seconds: number;
  heap: number;
}

/** A rise of the heap above both ends of a range. */
export interface Spike extends Level {
  rise: number;
  /** The sample that caught it, if one did. */
  moment?: number;
}

/** The part of the peak by which two sizes of the heap must differ for a chart to show it clearly. */
const VISIBLE = 0.05;
/** The part of the run by which a drag up to a spike may stop short of it. */
const DRAG_SLACK = 0.015;

/** Every time that is shown for one process counts from its start. */
export function secondsIn({ start_ns }: Process, time_ns: number): number {
  return Math.max(0, time_ns - start_ns) / 1e9;
}

interface Moment extends Level {
  listed: Listing;
  /** The bytes of all unlisted rows together, and the most that one of them can hold. */
  unlisted: number;
  smallest: number;
}

/** One process's heap over time, by site. */
export class History {
  readonly moments: Moment[];
  /** The timeline, which is finer than the moments but knows no sites. */
  readonly levels: Level[];
  private readonly visible: number;
  private readonly slack: number;
  private readonly rowsOfSite: Int32Array;

  constructor(scope: Scope, process: Process) {
    const siteOfRow = scope.sitesOfRows(process);
    this.rowsOfSite = countByKey(siteOfRow, scope.model.sites.heap_sites.count);
    const samples = [...process.heap_samples, peakSample(process)].sort((a, b) => a.time_ns - b.time_ns);
    this.moments = samples.map((sample) => momentOf(sample, process, siteOfRow));
    // A process starts with nothing, which gives the first sample something to be compared with.
    this.moments.unshift({ seconds: 0, heap: 0, listed: new Listing(new Int32Array(0), []), unlisted: 0, smallest: 0 });
    const { time_ns, heap_bytes } = process.timeline;
    this.levels = Array.from(time_ns, (time, at) => ({ seconds: secondsIn(process, time), heap: heap_bytes[at] }));
    this.visible = VISIBLE * process.totals.peak_bytes;
    this.slack = DRAG_SLACK * this.moments[this.moments.length - 1].seconds;
  }

  /** The sites that were highest at any moment. */
  largest(limit: number, include: (site: number) => boolean): number[] {
    const highest = new Map<number, number>();
    for (const { listed } of this.moments) {
      const { sites, bytes } = listed;
      // One that is not among a moment's largest cannot get among the largest of all by that moment.
      const included = indicesWhere(sites.length, (at) => bytes[at] > 0 && include(sites[at]));
      for (const at of firstRows(included, limit, (a, b) => bytes[b] - bytes[a])) {
        highest.set(sites[at], Math.max(bytes[at], highest.get(sites[at]) ?? 0));
      }
    }
    const ranked = [...highest].sort((a, b) => b[1] - a[1]);
    return ranked.slice(0, limit).map(([site]) => site);
  }

  nearest(seconds: number): number {
    const distance = (index: number) => Math.abs(this.moments[index].seconds - seconds);
    return this.moments.reduce((best, _, index) => (distance(index) < distance(best) ? index : best), 0);
  }

  /** The moments nearest to the ends of a range. For one that is too short to have two, those around it. */
  private span(start: number, end: number): [from: number, to: number] {
    const [from, to] = [this.nearest(start), this.nearest(end)];
    if (from < to) return [from, to];
    const isBefore = this.moments[from].seconds < (start + end) / 2;
    const first = Math.max(0, Math.min(isBefore ? from : from - 1, this.moments.length - 2));
    return [first, first + 1];
  }

  /** Whether a moment's sites can stand for the heap at another level. */
  resembles(moment: number, { heap }: Level): boolean {
    return Math.abs(this.moments[moment].heap - heap) <= this.visible;
  }

  /** The highest the heap was in or just beside a range, if comparing the moments of its span would miss that. */
  private spike(start: number, end: number): Spike | null {
    const { moments, levels, visible, slack } = this;
    const [from, to] = this.span(start, end);
    const inside = levels.filter(
      ({ seconds }, at) => seconds <= end + slack && (levels[at + 1]?.seconds ?? seconds) >= start,
    );
    const top = inside.reduce((best, level) => (level.heap > best.heap ? level : best), { seconds: 0, heap: 0 });
    const rise = top.heap - Math.max(moments[from].heap, moments[to].heap);
    if (rise <= visible) return null;
    const next = moments.findIndex(({ seconds }) => seconds > top.seconds);
    // The samples of its climb may come between the start of the highest bucket and the sample of the top.
    const isJustAfter = (at: number) =>
      moments[at].seconds >= top.seconds && moments[at].seconds <= top.seconds + slack;
    const isNear = (at: number) => (at > from && at < to) || at === next || at === next - 1 || isJustAfter(at);
    const moment = moments.findIndex(({ heap }, at) => isNear(at) && heap >= top.heap - visible);
    if (moment < 0) return { ...top, rise };
    // A climb that goes on past the range is no spike.
    const climbs = moment > to && moments[to].heap - moments[from].heap > visible;
    return moment < from || climbs ? null : { ...moments[moment], rise, moment };
  }

  /** The moments to compare for a range. One that ends at a spike, or just beside it, is meant to end on its top. */
  compared(start: number, end: number): { from: number; to: number; spike: Spike | null } {
    const [from, to] = this.span(start, end);
    const spike = this.spike(start, end);
    const isAtEnd =
      spike?.moment !== undefined && spike.moment > from && Math.abs(spike.seconds - end) <= 2 * this.slack;
    return isAtEnd ? { from, to: spike.moment as number, spike: null } : { from, to, spike };
  }

  /** The sites that the two moments list with different amounts. */
  changed(from: number, to: number): number[] {
    const [first, last] = [this.moments[from].listed, this.moments[to].listed];
    const sites: number[] = [];
    for (const site of first.sites) if (first.bytesOf(site) !== last.bytesOf(site)) sites.push(site);
    for (let at = 0; at < last.sites.length; at++) {
      if (last.bytes[at] > 0 && first.find(last.sites[at]) < 0) sites.push(last.sites[at]);
    }
    return sites;
  }

  growth(from: number, to: number, site: number): Growth {
    const before = this.held(this.moments[from], site);
    const after = this.held(this.moments[to], site);
    return { before, after, change: { least: after.least - before.most, most: after.most - before.least } };
  }

  held(moment: Moment, site: number): Held {
    const at = moment.listed.find(site);
    const bytes = at < 0 ? 0 : moment.listed.bytes[at];
    const rows = at < 0 ? 0 : moment.listed.rows[at];
    return { least: bytes, most: bytes + Math.min(moment.unlisted, moment.smallest * (this.rowsOfSite[site] - rows)) };
  }
}

/** The samples may miss the peak, at which the profile knows what every site held. */
function peakSample({ heap_sites, peak_ns, totals }: Process): HeapSample {
  const sites = positiveIndices(heap_sites.peak_bytes);
  const bytes = new Float64Array(sites.length);
  for (let at = 0; at < sites.length; at++) bytes[at] = heap_sites.peak_bytes[sites[at]];
  return { time_ns: peak_ns, heap_bytes: totals.peak_bytes, rows: sites.length, sites, bytes };
}

function momentOf(sample: HeapSample, process: Process, siteOfRow: Int32Array): Moment {
  const { heap_sites } = process;
  const sites = new Int32Array(sample.rows);
  for (let at = 0; at < sites.length; at++) sites[at] = siteOfRow[sample.sites[at]];
  const listed = new Listing(sites, sample.bytes);
  const unlisted = Math.max(0, sample.heap_bytes - sum(sample.bytes));
  // A sample lists all the threads' rows of a function and stack together, so one listed row may be tiny.
  const sums = new Map<string, number>();
  for (let at = 0; unlisted > 0 && at < sample.rows; at++) {
    const key = `${heap_sites.function[sample.sites[at]]} ${heap_sites.stack[sample.sites[at]]}`;
    sums.set(key, (sums.get(key) ?? 0) + sample.bytes[at]);
  }
  const smallest = [...sums.values()].reduce((least, bytes) => Math.min(least, bytes), sample.heap_bytes);
  return { seconds: secondsIn(process, sample.time_ns), heap: sample.heap_bytes, listed, unlisted, smallest };
}
