import { isLost, pathTo, type Step } from "../model/holders";

export function labelOf({ origin }: Step): string {
  return origin?.row.label ?? "all";
}

export function pathLabel(step: Step): string {
  return pathTo(step).map(labelOf).join(" → ");
}

/** What each colour of a step stands for. */
export const HUES = {
  application: "variable or member",
  library: "by site or type",
  runtime: "shared or other",
  grew: "leaked",
};

export function stepHue(step: Step): keyof typeof HUES {
  const kind = step.origin?.row.kind ?? "other";
  if (isLost(step)) return "grew";
  if (kind === "site" || kind === "objects") return "library";
  return ["global", "static", "thread_local", "stack", "member"].includes(kind) ? "application" : "runtime";
}
