import { useMemo } from "preact/hooks";
import { MAIN_METRICS, OPTIONAL_METRICS } from "../model/metrics";
import type { Model } from "../model/model";
import { Scope } from "../model/scope";
import { Search } from "../model/search";
import { lengthOf } from "../profile/schema";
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
import { useKeys } from "./keys";
import { useScrollMemory } from "./scroll";
import { type Session, SessionContext } from "./session";
import { indexIn, type State, useNavigation } from "./state";

const FLAME: View = { id: "flame", title: "Flame graph", Body: Flame, searches: "code" };
const PROFILE_VIEWS: View[] = [
  { id: "overview", title: "Overview", Body: Overview },
  FLAME,
  { id: "time", title: "Time", Body: Time, searches: "code" },
  { id: "functions", title: "Functions", Body: Functions, searches: "code" },
  { id: "sites", title: "Sites", Body: Sites, searches: "code" },
  { id: "modules", title: "Modules", Body: Modules, searches: "modules" },
  { id: "sizes", title: "Sizes", Body: Sizes },
  { id: "calls", title: "Calls", Body: Calls, searches: "code" },
  { id: "resident", title: "RSS", Body: Resident, searches: "code" },
  { id: "processes", title: "Processes", Body: Processes, searches: "processes" },
];
const DIFF_VIEWS: View[] = [FLAME, { id: "sites", title: "Sites", Body: Changes, searches: "code" }];

function scopesOf(model: Model, state: State): Pick<Session, "scope" | "baseline"> {
  const [{ processes }, newer] = model.profiles;
  if (newer) return { scope: new Scope(model, newer.processes), baseline: new Scope(model, processes) };
  const process = processes[indexIn(state.process, processes.length) ?? -1];
  const thread = process ? indexIn(state.thread, process.threads.length) : null;
  return { scope: new Scope(model, process ? [process] : processes, thread), baseline: null };
}

interface Props {
  model: Model;
  /** The figure to start with, if the page was made for one. */
  figure: string;
  theme: string;
  onTheme: () => void;
  onSwap: () => void;
}

export function Workspace({ model, figure, theme, onTheme, onSwap }: Props) {
  const views = model.profiles.length > 1 ? DIFF_VIEWS : PROFILE_VIEWS;
  const viewOf = (name: string) => views.find(({ id }) => id === name) ?? views[0];
  const profileId = model.profiles.map((one) => (one.start_unix_ms + lengthOf(one)).toString(36)).join(".");
  const navigation = useNavigation(profileId, (name) => viewOf(name).searches);
  const { state } = navigation;
  const { scope, baseline } = useMemo(() => scopesOf(model, state), [model, state.process, state.thread]);
  const view = viewOf(state.view);
  const parsed = useMemo(() => Search.parse(model, state.search), [model, state.search]);
  const metrics = [...MAIN_METRICS, ...OPTIONAL_METRICS.filter((id) => scope.total(id) || baseline?.total(id))];
  const showsDirect = figure === "direct" || scope.hasIndirectLeaks || baseline?.hasIndirectLeaks;
  if (showsDirect) metrics.splice(metrics.indexOf("leaked") + 1, 0, "direct");
  // A snapshot is taken to see what is live now.
  const usual = model.profiles.some((profile) => profile.snapshot) ? "unfreed" : "peak";
  const session: Session = {
    ...navigation,
    model,
    scope,
    baseline,
    metrics,
    by: metrics.find((id) => id === (state.by || figure)) ?? usual,
    search: parsed instanceof Search && view.searches ? parsed : null,
    searchError: typeof parsed === "string" ? parsed : "",
    theme,
  };

  useKeys(
    navigation,
    views.map(({ id }) => id),
  );
  useScrollMemory(state);

  return (
    <SessionContext.Provider value={session}>
      <Header views={views} current={view} onTheme={onTheme} />
      <Notices view={view} />
      {baseline && <DiffSummary baseline={baseline} onSwap={onSwap} />}
      <main aria-label={view.title}>
        <view.Body />
      </main>
    </SessionContext.Provider>
  );
}
