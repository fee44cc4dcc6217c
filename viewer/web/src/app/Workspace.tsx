import { useLayoutEffect, useMemo } from "preact/hooks";
import { MAIN_METRICS, OPTIONAL_METRICS } from "../model/metrics";
import type { Model } from "../model/model";
import { Scope } from "../model/scope";
import { Search } from "../model/search";
import { Changes, DiffSummary } from "../views/Changes";
import { Flame } from "../views/Flame";
import { Functions } from "../views/Functions";
import { Modules } from "../views/Modules";
import { Overview } from "../views/Overview";
import { Processes } from "../views/Processes";
import { Resident } from "../views/Resident";
import { Calls, Sites } from "../views/Sites";
import { Sizes } from "../views/Sizes";
import { Time } from "../views/Time";
import { Header, Notices, type View } from "./Header";
import { type Session, SessionContext } from "./session";
import { indexIn, type State, useNavigation } from "./state";

const FLAME: View = { id: "flame", title: "Flame graph", Body: Flame, searchable: true };
const PROFILE_VIEWS: View[] = [
  { id: "overview", title: "Overview", Body: Overview },
  FLAME,
  { id: "time", title: "Time", Body: Time, searchable: true },
  { id: "functions", title: "Functions", Body: Functions, searchable: true },
  { id: "sites", title: "Sites", Body: Sites, searchable: true },
  { id: "modules", title: "Modules", Body: Modules, searchable: true },
  { id: "sizes", title: "Sizes", Body: Sizes },
  { id: "calls", title: "Calls", Body: Calls, searchable: true },
  { id: "resident", title: "RSS", Body: Resident, searchable: true },
  { id: "processes", title: "Processes", Body: Processes, searchable: true },
];
const DIFF_VIEWS: View[] = [FLAME, { id: "sites", title: "Sites", Body: Changes, searchable: true }];

function scopesOf(model: Model, state: State): Pick<Session, "scope" | "baseline"> {
  const [{ processes }, newer] = model.profiles;
  if (newer) return { scope: new Scope(model, newer.processes), baseline: new Scope(model, processes) };
  const process = processes[indexIn(state.process, processes.length) ?? -1];
  const thread = process ? indexIn(state.thread, process.threads.length) : null;
  return { scope: new Scope(model, process ? [process] : processes, thread), baseline: null };
}

export function Workspace({ model, theme, onTheme }: { model: Model; theme: string; onTheme: () => void }) {
  const navigation = useNavigation();
  const { state, go } = navigation;
  const { scope, baseline } = useMemo(() => scopesOf(model, state), [model, state.process, state.thread]);
  const views = baseline ? DIFF_VIEWS : PROFILE_VIEWS;
  const view = views.find(({ id }) => id === state.view) ?? views[0];
  const parsed = useMemo(() => Search.parse(model, state.search), [model, state.search]);
  const metrics = [...MAIN_METRICS, ...OPTIONAL_METRICS.filter((id) => scope.total(id) || baseline?.total(id))];
  if (!baseline && scope.hasIndirectLeaks) metrics.splice(metrics.indexOf("leaked") + 1, 0, "direct");
  // A snapshot is taken to see what is live now.
  const usual = model.profiles.some((profile) => profile.snapshot) ? "unfreed" : "peak";
  const session: Session = {
    ...navigation,
    model,
    scope,
    baseline,
    metrics,
    by: metrics.find((id) => id === state.by) ?? usual,
    search: parsed instanceof Search && view.searchable ? parsed : null,
    searchError: typeof parsed === "string" ? parsed : "",
    theme,
  };

  useLayoutEffect(() => {
    const onKeyDown = (event: KeyboardEvent) => {
      const typing = (event.target as Element).matches("select, input:not([type=checkbox])");
      if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
      const target = /^\d$/.test(event.key) && views[(Number(event.key) + 9) % 10];
      if (target) go({ view: target.id });
      else if (event.key === "/") document.querySelector<HTMLInputElement>("[type=search]")?.select();
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, [go, views]);

  return (
    <SessionContext.Provider value={session}>
      <Header views={views} current={view} onTheme={onTheme} />
      <Notices view={view} />
      {baseline && <DiffSummary baseline={baseline} />}
      <main aria-label={view.title}>
        <view.Body />
      </main>
    </SessionContext.Provider>
  );
}
