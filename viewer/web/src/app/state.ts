import { useEffect, useMemo, useState } from "preact/hooks";

/** All that decides what is on the screen. It lives in the URL's fragment, where "" is left out. */
const BLANK = {
  view: "",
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
  sort: "",
  pick: "",
};
export type State = typeof BLANK;
export type Change = Partial<State>;

/** What belongs to one view, and is dropped on leaving it. */
const LOCAL: Change = { kind: "", sort: "", pick: "" };

export interface Navigation {
  state: State;
  href: (change: Change) => string;
  /** `replace` keeps a small step, such as a typed letter, out of the browser's history. */
  go: (change: Change, replace?: boolean) => void;
}

function read(): State {
  const values = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(Object.keys(BLANK).map((key) => [key, values.get(key) ?? ""])) as State;
}

export function useNavigation(): Navigation {
  const [state, setState] = useState(read);
  useEffect(() => {
    const follow = () => setState(read());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return useMemo(() => {
    const href = (change: Change) => {
      const leaving = change.view !== undefined && change.view !== state.view;
      const next = { ...state, ...(leaving && LOCAL), ...change };
      return `#${new URLSearchParams(Object.entries(next).filter(([, value]) => value))}`;
    };
    const go = (change: Change, replace = false) => {
      const target = href(change);
      if (target !== href({})) history[replace ? "replaceState" : "pushState"](null, "", target);
      setState(read());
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
