import type { FunctionComponent } from "preact";
import { Changes } from "../views/Changes";
import { Flame } from "../views/Flame";
import { Functions } from "../views/Functions";
import { Holders } from "../views/Holders";
import { Modules } from "../views/Modules";
import { Overview } from "../views/Overview";
import { Processes } from "../views/Processes";
import { Resident } from "../views/Resident";
import { Series } from "../views/Series";
import { Calls, Sites } from "../views/Sites";
import { Sizes } from "../views/Sizes";
import { Time } from "../views/Time";

export interface View {
  id: string;
  title: string;
  /** The key that opens it. */
  key: string;
  Body: FunctionComponent;
  /** What its search box looks in, if it has one. */
  searches?: "code" | "modules" | "processes" | "holders";
}

export const SERIES: View = { id: "series", title: "Series", key: "s", Body: Series, searches: "code" };
const FLAME: View = { id: "flame", title: "Flame graph", key: "2", Body: Flame, searches: "code" };
const HOLDERS: View = { id: "holders", title: "Holders", key: "h", Body: Holders, searches: "holders" };

const PROFILE_VIEWS: View[] = [
  { id: "overview", title: "Overview", key: "1", Body: Overview },
  FLAME,
  { id: "time", title: "Time", key: "3", Body: Time, searches: "code" },
  { id: "functions", title: "Functions", key: "4", Body: Functions, searches: "code" },
  { id: "sites", title: "Sites", key: "5", Body: Sites, searches: "code" },
  HOLDERS,
  { id: "modules", title: "Modules", key: "6", Body: Modules, searches: "modules" },
  { id: "sizes", title: "Sizes", key: "7", Body: Sizes },
  { id: "calls", title: "Calls", key: "8", Body: Calls, searches: "code" },
  { id: "resident", title: "RSS", key: "9", Body: Resident, searches: "code" },
  { id: "processes", title: "Processes", key: "0", Body: Processes, searches: "processes" },
];
const DIFF_VIEWS: View[] = [
  { ...FLAME, key: "1" },
  { id: "sites", title: "Sites", key: "2", Body: Changes, searches: "code" },
  HOLDERS,
];

export function viewsFor(isDiff: boolean, isSeries: boolean): View[] {
  return [...(isSeries ? [SERIES] : []), ...(isDiff ? DIFF_VIEWS : PROFILE_VIEWS)];
}

/** A page opens with its first view. A name that it lacks, as a diff lacks most, gives the first of a profile. */
export function findView(views: View[], name: string): View {
  return views.find(({ id }) => id === name) ?? (views.find((view) => !name || view !== SERIES) as View);
}
