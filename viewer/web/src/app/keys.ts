import { useLayoutEffect, useRef } from "preact/hooks";
import type { Navigation } from "./state";
import type { View } from "./views";

/** Moves the focus to what the arrow keys work on: the graph, the table's current row, or else what scrolls. */
export function focusView(): void {
  const targets = ['main canvas[tabindex], main tr[tabindex="0"]', "main :is(.page, .pane)", "main"];
  const target = targets.map((selector) => document.querySelector<HTMLElement>(selector)).find(Boolean);
  if (!target?.hasAttribute("tabindex")) target?.setAttribute("tabindex", "-1");
  target?.focus({ preventScroll: true });
}

export function closeDetails(go: Navigation["go"]): void {
  focusView();
  go({ pick: "" });
}

/** The keys that work in every view. */
export function useKeys({ state, go }: Navigation, views: View[], current: View): void {
  const openedByKey = useRef(false);
  useLayoutEffect(() => {
    if (openedByKey.current) focusView();
    openedByKey.current = false;
    const onKeyDown = (event: KeyboardEvent) => {
      const typing = (event.target as Element).matches("select, input:not([type=checkbox])");
      if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
      const view = views.find(({ key }) => key === event.key);
      if (view === current) focusView();
      else if (view) {
        openedByKey.current = true;
        go({ view: view.id });
      } else if (event.key === "/") document.querySelector<HTMLInputElement>("[type=search]")?.select();
      else if (event.key === "Escape" && state.pick) closeDetails(go);
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, [state]);
}
