import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { MetricId } from "../model/metrics";
import type { Model } from "../model/model";
import type { Scope } from "../model/scope";
import type { Search } from "../model/search";
import type { Navigation } from "./state";

/** What every view works from. */
export interface Session extends Navigation {
  model: Model;
  /** All the profiles of a series, of which `model` may have only some. */
  series: Model | null;
  scope: Scope;
  /** In a diff, the old profile; `scope` is then the new one. */
  baseline: Scope | null;
  by: MetricId;
  /** The figures that `by` can be. */
  metrics: MetricId[];
  search: Search | null;
  searchError: string;
  /** Canvases cannot follow the styles by themselves, so they draw again when this changes. */
  theme: string;
}

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  return useContext(SessionContext) as Session;
}

export function styleColor(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
