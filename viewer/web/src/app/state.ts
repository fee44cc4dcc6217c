import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { dropPostponed, pushAddress, replaceAddress } from "./address";

/** All that decides what is on the screen. It lives in the URL's fragment, where "" is left out. */
const BLANK = {
  view: "",
  at: "",
  since: "",
  process: "",
  thread: "",
  by: "",
  search: "",
  only: "",
  up: "",
  fold: "",
  wrappers: "",
  unchanged: "",
  zoom: "",
  range: "",
  kind: "",
  group: "",
  sort: "",
  pick: "",
  within: "",
  toggled: "",
  rows: "",
};
export type State = typeof BLANK;
export type Change = Partial<State>;

/** What belongs to one view, and is dropped on leaving it. */
const LOCAL: Change = { kind: "", sort: "", pick: "", within: "", toggled: "", rows: "" };
/** What points into one profile, and would mean something else in another. */
export const POINTERS = ["process", "thread", "zoom", "range", "pick", "within", "toggled"] as const;

export interface Navigation {
  state: State;
  href: (change: Change) => string;
  /** Changes in a row that name the same `gesture`, such as typing, are one step of the browser's history. */
  go: (change: Change, gesture?: string) => void;
}

function read(profileId: string, fragment = location.hash): State {
  const values = new URLSearchParams(fragment.slice(1));
  if ((values.get("of") ?? profileId) !== profileId) for (const key of POINTERS) values.delete(key);
  return Object.fromEntries(Object.keys(BLANK).map((key) => [key, values.get(key) ?? ""])) as State;
}

/** A search lasts from one view to the next only if `subjectOf` gives the same for both. */
export function useNavigation(profileId: string, subjectOf: (view: string) => string | undefined): Navigation {
  const [state, setState] = useState(() => read(profileId));
  const lastGesture = useRef<string | undefined>(undefined);
  useLayoutEffect(() => {
    const follow = () => {
      lastGesture.current = undefined;
      dropPostponed();
      setState(read(profileId));
    };
    // It comes at once, where `hashchange` would wait for its turn.
    addEventListener("popstate", follow);
    return () => {
      dropPostponed();
      removeEventListener("popstate", follow);
    };
  }, [profileId]);
  return useMemo(() => {
    const href = (change: Change) => {
      const { view = state.view } = change;
      const dropped = {
        ...(view !== state.view && LOCAL),
        ...(subjectOf(view) !== subjectOf(state.view) && { search: "", only: "" }),
      };
      const next = { ...state, ...dropped, ...change };
      const of = POINTERS.some((key) => next[key]) ? profileId : "";
      return `#${new URLSearchParams(Object.entries({ ...next, of }).filter(([, value]) => value))}`;
    };
    const go = (change: Change, gesture?: string) => {
      const target = href(change);
      const continues = gesture !== undefined && gesture === lastGesture.current;
      const moves = target !== href({});
      lastGesture.current = moves || continues ? gesture : undefined;
      if (!moves) return;
      (continues ? replaceAddress : pushAddress)(target);
      setState(read(profileId, target));
    };
    return { state, href, go };
  }, [state]);
}

export function encodePath(path: number[]): string {
  return path.map((func) => func.toString(36)).join(".");
}

export function decodePath(text: string): number[] {
  return text ? text.split(".").map((part) => Number.parseInt(part, 36)) : [];
}

/** The index that a part of the fragment names, if it is below `count`. */
export function indexIn(text: string, count: number): number | null {
  return /^\d+$/.test(text) && Number(text) < count ? Number(text) : null;
}
