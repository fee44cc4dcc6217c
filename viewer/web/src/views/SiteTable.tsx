import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { indexIn } from "../app/state";
import { METRICS, type MetricId } from "../model/metrics";
import type { Kind } from "../model/model";
import { indicesWhere, type Scope } from "../model/scope";
import { Amount, ExactAmount, Figures } from "../widgets/basics";
import { format, processName, threadName } from "../widgets/format";
import { SiteDetail, siteColumn } from "../widgets/site";
import { type Column, figureColumn, Table } from "../widgets/Table";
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

/** Those that have some of the figure, or with none given, all that have the site. */
function threadsOf(scope: Scope, kind: Kind, wanted: number, by?: MetricId): string[] {
  const names = new Set<string>();
  for (const process of scope.processes) {
    const table = process[kind];
    const amounts = by && METRICS[by].column(process);
    scope.eachRow(kind, process, (site, row) => {
      if (site !== wanted || amounts?.[row] === 0) return;
      const byThread = scope.processes.length === 1 && "thread" in table;
      names.add(byThread ? threadName(process.threads[table.thread[row]]) : processName(process));
    });
  }
  return [...names];
}

function listed(items: string[]): string {
  const rest = items.length - MOST_LISTED;
  return items.slice(0, MOST_LISTED).join(", ") + (rest > 0 ? ` and ${format(rest, "count")} more` : "");
}

function Figure({ id, site, As = Amount }: { id: MetricId; site: number; As?: typeof Amount }) {
  const { scope } = useSession();
  // A call that is seen to return takes at least a nanosecond.
  if (METRICS[id].kind === "call_sites" && id !== "calls" && scope.weights("call_time")[site] === 0) {
    return (
      <span class="zero" title="The outcome of this call is not seen">
        –
      </span>
    );
  }
  if ((id === "leaked" || id === "direct") && scope.weights(id)[site] === 0 && scope.weights("unscanned")[site] > 0) {
    return <span class="zero">unknown</span>;
  }
  return <As value={scope.weights(id)[site]} unit={METRICS[id].unit} />;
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
  const columns = useMemo(() => {
    const columns: Column[] = figures.map((id, index) => ({
      ...figureColumn(id, METRICS[id].label, METRICS[id].unit, scope.weights(id)),
      cell: (site) => <Figure id={id} site={site} />,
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
    const first = kind === "call_sites" ? [{ id: "function", title: "Function", width: 140, value: called }] : [];
    return [...first, siteColumn(model, kind), ...columns];
  }, [scope, kind]);
  const rows = useMemo(() => {
    const present = scope.weights(layout.presence);
    const matched = search?.sites(kind);
    const isNoted = (site: number) => !search?.foundCode && !!notes?.get(site)?.some((note) => search?.test(note));
    return indicesWhere(present.length, (site) => present[site] > 0 && (matched?.[site] !== 0 || isNoted(site)));
  }, [scope, kind, search]);

  const pick = indexIn(state.pick, model.sites[kind].count);
  const drawable = figures.filter((id) => metrics.includes(id));
  const order = state.sort.replace(/^-/, "") || state.by;
  const sorted = figures.find((id) => id === order && pick !== null && scope.weights(id)[pick] > 0);
  return (
    <div class="panes">
      <div class="pane">
        {children}
        {rows.length > 0 ? (
          <Table key={kind} rows={rows} columns={columns} sort={figures.includes(by) ? by : figures[0]} selectable />
        ) : (
          <Nothing by={layout.presence} />
        )}
      </div>
      {pick !== null && (
        <SiteDetail
          kind={kind}
          site={pick}
          by={[...drawable.filter((id) => id === order), ...drawable].find((id) => scope.weights(id)[pick] > 0)}
        >
          <Figures
            items={figures.map((id) => [METRICS[id].label, <Figure key={id} id={id} site={pick} As={ExactAmount} />])}
          />
          {!!notes?.get(pick)?.length && (
            <p>
              {layout.notes}: {listed(notes.get(pick) ?? [])}
            </p>
          )}
          <p class="muted">
            {sorted ? `${METRICS[sorted].label} in` : "In"}{" "}
            {listed(threadsOf(scope, kind, pick, sorted)) || "another process or thread"}
          </p>
        </SiteDetail>
      )}
    </div>
  );
}
