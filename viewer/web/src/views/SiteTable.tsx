import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { indexIn } from "../app/state";
import { SiteRows } from "../model/groups";
import { METRICS, type MetricId } from "../model/metrics";
import type { Kind } from "../model/model";
import type { Scope } from "../model/scope";
import { Amount, ExactAmount, Figures } from "../widgets/basics";
import { useGroups } from "../widgets/controls";
import { format, processName, threadName } from "../widgets/format";
import { siteColumn } from "../widgets/site";
import { type Column, figureColumn, Table } from "../widgets/Table";
import { GroupDetail } from "./GroupDetail";
import { Nothing } from "./Nothing";

interface Layout {
  /** The first is the order, unless the user has chosen another of them. */
  figures: MetricId[];
  /** How many of them come before the notes. */
  major: number;
  /** The figure that no site lacks. */
  presence: MetricId;
  notes?: string;
}

const LAYOUTS: Record<Kind, Layout> = {
  heap_sites: {
    figures: ["peak", "unfreed", "leaked", "direct", "count", "bytes", "temporary"],
    major: 3,
    presence: "count",
  },
  call_sites: {
    figures: ["calls", "failures", "call_time", "longest", "moved"],
    major: 2,
    presence: "calls",
    notes: "Errors",
  },
  mapping_sites: {
    figures: ["mapped", "mapped_files", "reserved", "ever_mapped", "mappings"],
    major: 3,
    presence: "mappings",
  },
  managed_sites: { figures: ["managed", "samples"], major: 2, presence: "managed" },
  bad_frees: { figures: ["bad_frees"], major: 1, presence: "bad_frees", notes: "First address" },
  open_descriptors: { figures: ["open"], major: 1, presence: "open", notes: "Descriptors" },
};

const MOST_LISTED = 20;

/** What each site has to say that is not a figure. */
function notesOf(scope: Scope, kind: Kind): Map<number, string[]> {
  const { strings } = scope.model.profiles[0];
  const tallies = new Map<number, Map<string, number>>();
  for (const process of scope.processes) {
    scope.eachRow(kind, process, (site, row) => {
      const tally = tallies.get(site) ?? new Map<string, number>();
      tallies.set(site, tally);
      if (kind === "call_sites") {
        const errors = Object.entries(process.call_errors[row] ?? {});
        for (const [name, count] of errors) tally.set(name, count + (tally.get(name) ?? 0));
      } else if (kind === "bad_frees") {
        const address = process.bad_frees.first_address[row];
        // A double cannot hold all 64 bits.
        tally.set(`${Number.isSafeInteger(address) ? "" : "about "}0x${address.toString(16)}`, 0);
      } else {
        const { descriptor, target } = process.open_descriptors;
        tally.set(`${descriptor[row]} ${strings[target[row]]}`.trim(), 0);
      }
    });
  }
  const spell = ([name, count]: [string, number]) => (count ? `${name} × ${format(count, "count")}` : name);
  return new Map([...tallies].map(([site, tally]) => [site, [...tally].map(spell)]));
}

/** Those that have some of the figure, or with none given, all that have one of the sites. */
function threadsOf(scope: Scope, kind: Kind, sites: Int32Array, by?: MetricId): string[] {
  const isWanted = new Uint8Array(scope.model.sites[kind].count);
  for (let at = 0; at < sites.length; at++) isWanted[sites[at]] = 1;
  const names: string[] = [];
  for (const process of scope.processes) {
    const table = process[kind];
    const amounts = by && METRICS[by].column(process);
    const threads = new Set<number>();
    const siteOf = scope.sitesOfRows(process, kind);
    const threadOf = "thread" in table ? table.thread : undefined;
    for (let row = 0; row < siteOf.length; row++) {
      if (siteOf[row] < 0 || !isWanted[siteOf[row]]) continue;
      if (!amounts || amounts[row] > 0) threads.add(threadOf?.[row] ?? -1);
    }
    const byThread = scope.processes.length === 1 && "thread" in table;
    if (byThread) for (const thread of threads) names.push(threadName(process.threads[thread]));
    else if (threads.size > 0) names.push(processName(process));
  }
  return [...new Set(names)];
}

function listed(items: string[]): string {
  const rest = items.length - MOST_LISTED;
  return items.slice(0, MOST_LISTED).join(", ") + (rest > 0 ? ` and ${format(rest, "count")} more` : "");
}

function Figure({ id, list, row, As = Amount }: { id: MetricId; list: SiteRows; row: number; As?: typeof Amount }) {
  const { scope } = useSession();
  const amount = (figure: MetricId) => list.sum(scope.weights(figure))[row];
  // A call that is seen to return takes at least a nanosecond.
  if (METRICS[id].kind === "call_sites" && id !== "calls" && amount("call_time") === 0) {
    return (
      <span class="zero" title="The outcome of this call is not seen">
        –
      </span>
    );
  }
  const hasGaps = scope.processes.some(({ leaks }) => !leaks);
  if ((id === "leaked" || id === "direct") && amount(id) === 0 && hasGaps && amount("unscanned") > 0) {
    return <span class="zero">unknown</span>;
  }
  return <As value={amount(id)} unit={METRICS[id].unit} />;
}

/** The sites of one kind, with the stack of the selected one beside them. `children` go above the table. */
export function SiteTable({ kind, children }: { kind: Kind; children?: ComponentChildren }) {
  const { model, scope, search, state, metrics, by } = useSession();
  const layout = LAYOUTS[kind];
  const notes = useMemo(() => (layout.notes ? notesOf(scope, kind) : undefined), [scope, kind]);
  const figures = useMemo(
    () =>
      layout.figures.filter(
        (id) => id === layout.presence || (id === "direct" ? scope.hasIndirectLeaks : scope.knows(id)),
      ),
    [scope, kind],
  );
  const groups = useGroups(kind);
  const list = useMemo(() => {
    const present = scope.weights(layout.presence);
    const kept = search?.keep(kind, present) ?? present;
    if (search && !search.foundCode) {
      for (const [site, texts] of notes ?? []) if (texts.some((note) => search.test(note))) kept[site] = present[site];
    }
    return new SiteRows(groups, kept);
  }, [scope, kind, search, groups]);
  const { rows } = list;
  const usual = figures.includes(by) ? by : figures[0];
  const ranking = figures.find((id) => id === state.sort.replace(/^-/, "")) ?? usual;
  const columns = useMemo(() => {
    const columns: Column[] = figures.map((id, index) => ({
      ...figureColumn(id, METRICS[id].label, METRICS[id].unit, list.sum(scope.weights(id))),
      cell: (row) => <Figure id={id} list={list} row={row} />,
      hint: METRICS[id].meaning,
      minor: index > 0,
      onSort: metrics.includes(id) ? { by: id } : {},
    }));
    if (notes && [...notes.values()].some((list) => list.length > 0)) {
      const value = (site: number) => listed(notes.get(site) ?? []);
      const calls = kind === "call_sites";
      columns.splice(layout.major, 0, {
        id: "notes",
        title: layout.notes ?? "",
        width: calls ? 150 : 300,
        spare: true,
        minor: calls,
        value,
      });
    }
    const called = (site: number) => model.code.funcOf(model.sites[kind].label[site]).name;
    const first =
      kind === "call_sites" ? [{ id: "function", title: "Function", width: 140, minor: true, value: called }] : [];
    const weights = scope.weights(ranking);
    const siteOf = (row: number) => list.leader(row, weights);
    return [...first, siteColumn(model, kind, siteOf, list), ...columns];
  }, [list, ranking]);

  const pick = indexIn(state.pick, list.count);
  const has = (id: MetricId) => pick !== null && list.sum(scope.weights(id))[pick] > 0;
  const drawable = figures.filter((id) => metrics.includes(id));
  const order = state.sort.replace(/^-/, "") || state.by;
  const sorted = figures.find((id) => id === order && has(id));
  const drawnBy = [...drawable.filter((id) => id === order), ...drawable].find(has);
  const shownBy = has(ranking) ? ranking : (drawnBy ?? ranking);
  const threads = useMemo(
    () => pick !== null && listed(threadsOf(scope, kind, list.sitesOf(pick), sorted)),
    [list, pick, sorted],
  );
  return (
    <div class="panes">
      <div class="pane">
        {children}
        {rows.length > 0 ? (
          <Table key={kind} rows={rows} columns={columns} sort={usual} selectable />
        ) : (
          <Nothing by={layout.presence} />
        )}
      </div>
      {pick !== null && (
        <GroupDetail kind={kind} list={list} row={pick} weights={scope.weights(shownBy)} by={shownBy} drawnBy={drawnBy}>
          <Figures
            items={figures.map((id) => [
              METRICS[id].label,
              <Figure key={id} id={id} list={list} row={pick} As={ExactAmount} />,
            ])}
          />
          {!!notes?.get(pick)?.length && (
            <p>
              {layout.notes}: {listed(notes.get(pick) ?? [])}
            </p>
          )}
          <p class="muted">
            {sorted ? `${METRICS[sorted].label} in` : "In"} {threads || "another process or thread"}
          </p>
        </GroupDetail>
      )}
    </div>
  );
}
