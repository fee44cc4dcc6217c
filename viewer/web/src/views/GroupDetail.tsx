import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import type { Change } from "../app/state";
import type { SiteRows } from "../model/groups";
import { METRICS, type MetricId } from "../model/metrics";
import type { Kind } from "../model/model";
import { firstRows } from "../model/scope";
import { leadFrames } from "../model/stacks";
import { Amount, Link } from "../widgets/basics";
import { Churn } from "../widgets/Churn";
import { plural } from "../widgets/format";
import { Source } from "../widgets/Source";
import { SiteDetail, siteTitles } from "../widgets/site";

const MOST_STACKS = 10;

interface Props {
  kind: Kind;
  list: SiteRows;
  row: number;
  /** What ranks the row's sites. In a diff, the size of each change. */
  weights: Float64Array;
  /** What each site is listed with, if not that. */
  amounts?: Float64Array;
  by: MetricId;
  /** The figure that leads to other views, if the row has some of one that they can draw. */
  drawnBy?: MetricId;
  children: ComponentChildren;
}

/** A picked row of sites: its source, what its blocks are like, its heaviest stack and the others. */
export function GroupDetail({ kind, list, row, weights, amounts = weights, by, drawnBy, children }: Props) {
  const { model, baseline } = useSession();
  const sites = useMemo(() => list.sitesOf(row), [list, row]);
  const largest = useMemo(() => firstRows(sites, MOST_STACKS, (a, b) => weights[b] - weights[a]), [sites, weights]);
  const site = list.leader(row, weights);
  const isHeap = kind === "heap_sites" && model.profiles.length === 1;
  const lead = isHeap && model.code.frames[leadFrames(model)[model.sites[kind].node[site]]];
  const titles = siteTitles(model, kind, largest);
  const toStack = (stack: number): Change => ({ group: "stack", pick: `${stack}` });
  const others = sites.length > 1 && (
    <section aria-label="Stacks">
      <h3>
        {sites.length > MOST_STACKS && `The ${MOST_STACKS} largest of `}
        {plural(sites.length, "stack")}
      </h3>
      <ul class="stacks">
        {largest.map((stack, at) => (
          <li key={stack}>
            <Link to={toStack(stack)} class="code">
              {titles[at].replace(/^.*? (?=← )/, "")}
            </Link>
            <Amount value={amounts[stack]} unit={METRICS[by].unit} change={!!baseline} />
          </li>
        ))}
      </ul>
    </section>
  );
  return (
    <SiteDetail kind={kind} site={site} by={drawnBy} isLargest={sites.length > 1} after={others}>
      {children}
      {lead && <Source file={lead.file} line={lead.line} by={by} />}
      {isHeap && <Churn sites={sites} />}
    </SiteDetail>
  );
}
