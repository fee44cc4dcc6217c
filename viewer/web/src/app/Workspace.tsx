import { useMemo } from "preact/hooks";
import { MAIN_METRICS, OPTIONAL_METRICS } from "../model/metrics";
import { buildModel, type Model } from "../model/model";
import { Scope } from "../model/scope";
import { Search } from "../model/search";
import { lengthOf } from "../profile/schema";
import { DiffSummary } from "../views/Changes";
import { AFRESH, SeriesBar } from "../views/Series";
import { Header, Notices } from "./Header";
import { useKeys } from "./keys";
import { useScrollMemory } from "./scroll";
import { type Session, SessionContext } from "./session";
import { indexIn, type State, useNavigation } from "./state";
import { findView, SERIES, viewsFor } from "./views";

function scopesOf(model: Model, state: State): Pick<Session, "scope" | "baseline"> {
  const { processes } = model.profiles[model.profiles.length - 1];
  if (model.role === "series") return { scope: new Scope(model, processes), baseline: null };
  if (model.role === "diff") {
    return { scope: new Scope(model, processes), baseline: new Scope(model, model.profiles[0].processes) };
  }
  const process = processes[indexIn(state.process, processes.length) ?? -1];
  const thread = process ? indexIn(state.thread, process.threads.length) : null;
  return { scope: new Scope(model, process ? [process] : processes, thread), baseline: null };
}

/** Tells the profiles of one page from those of another, and a diff from its reverse. */
function idOf({ profiles }: Model): string {
  const moments = profiles.map((profile) => profile.start_unix_ms + lengthOf(profile));
  return [...new Set([moments[0], moments[moments.length - 1]])].map((moment) => moment.toString(36)).join(".");
}

interface Props {
  /** All that the page has opened. */
  opened: Model;
  /** The figure to start with, if the page was made for one. */
  figure: string;
  theme: string;
  onTheme: () => void;
  onSwap: () => void;
}

export function Workspace({ opened, figure, theme, onTheme, onSwap }: Props) {
  const series = opened.role === "series" ? opened : null;
  const subjectOf = (name: string) => findView(viewsFor(opened.role === "diff", !!series), name).searches;
  const navigation = useNavigation(idOf(opened), subjectOf);
  const { state, go } = navigation;

  const { length } = opened.profiles;
  const at = indexIn(state.at, length) ?? length - 1;
  const since = series && indexIn(state.since, length);
  const views = viewsFor(opened.role === "diff" || since !== null, !!series);
  const view = findView(views, state.view);
  const showsPart = series && view !== SERIES;
  const model = useMemo(() => {
    if (!showsPart) return opened;
    const { profiles } = opened;
    return since === null ? buildModel([profiles[at]], "single") : buildModel([profiles[since], profiles[at]], "diff");
  }, [opened, showsPart, at, since]);
  const swap = series ? () => go({ ...AFRESH, at: `${since}`, since: `${at}` }) : onSwap;

  const { scope, baseline } = useMemo(() => scopesOf(model, state), [model, state.process, state.thread]);
  const parsed = useMemo(() => Search.parse(model, state.search), [model, state.search]);
  const metrics = [...MAIN_METRICS, ...OPTIONAL_METRICS.filter((id) => scope.total(id) || baseline?.total(id))];
  const showsDirect = figure === "direct" || scope.hasIndirectLeaks || baseline?.hasIndirectLeaks;
  if (showsDirect) metrics.splice(metrics.indexOf("leaked") + 1, 0, "direct");
  // A snapshot is taken to see what is live now.
  const usual = model.profiles.some((profile) => profile.snapshot) ? "unfreed" : "peak";
  const session: Session = {
    ...navigation,
    model,
    series,
    scope,
    baseline,
    metrics,
    by: metrics.find((id) => id === (state.by || figure)) ?? usual,
    search: parsed instanceof Search && view.searches ? parsed : null,
    searchError: typeof parsed === "string" ? parsed : "",
    theme,
  };

  useKeys(navigation, views, view);
  useScrollMemory(state);

  return (
    <SessionContext.Provider value={session}>
      <Header views={views} current={view} onTheme={onTheme} />
      {showsPart && <SeriesBar series={series} at={at} since={since} />}
      <Notices view={view} />
      {baseline && <DiffSummary baseline={baseline} onSwap={swap} />}
      <main aria-label={view.title}>
        <view.Body />
      </main>
    </SessionContext.Provider>
  );
}
