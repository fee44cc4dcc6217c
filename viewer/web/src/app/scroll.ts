import { useLayoutEffect, useRef } from "preact/hooks";
import { newEntryKey } from "./address";
import type { State } from "./state";

/** Each part of a view that scrolls, and the changes that give it new contents. */
const SCROLLERS: [selector: string, renewedBy: (keyof State)[]][] = [
  [".page", ["at", "process", "thread"]],
  [".pane", ["at", "since", "process", "thread", "by", "search", "kind", "group", "sort"]],
  [".detail", ["pick"]],
  [".flame-scroller", []],
];

/** The offsets of the scrollers, by the key that each entry of the browser's history is given. */
const offsets = new Map<number, number[]>();

const scrollers = () => SCROLLERS.map(([selector]) => document.querySelector(selector));

/** Scrolls new contents to their top, and on Back and Forward to where they were left. */
export function useScrollMemory(state: State): void {
  const previous = useRef(state);
  const previousKey = useRef<number | null>(null);
  useLayoutEffect(() => {
    const before = previous.current;
    previous.current = state;
    if (history.state === null) history.replaceState(newEntryKey(), "");
    const key: number = history.state;
    // A step whose address is still to be written shares the key of the one before.
    const saved = key === previousKey.current ? undefined : offsets.get(key);
    previousKey.current = key;
    for (const [index, element] of scrollers().entries()) {
      const isRenewed = before.view === state.view && SCROLLERS[index][1].some((name) => before[name] !== state[name]);
      if (isRenewed) element?.scrollTo(0, 0);
    }
    const save = () =>
      offsets.set(
        key,
        scrollers().map((element) => element?.scrollTop ?? 0),
      );
    // Charts and graphs have their height only by the next frame.
    const frame = requestAnimationFrame(() => {
      if (saved) for (const [index, element] of scrollers().entries()) element?.scrollTo(0, saved[index]);
      save();
      addEventListener("scroll", save, true);
    });
    return () => {
      cancelAnimationFrame(frame);
      removeEventListener("scroll", save, true);
    };
  }, [JSON.stringify(state)]);
}
