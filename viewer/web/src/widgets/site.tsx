import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { closeDetails } from "../app/keys";
import { useSession } from "../app/session";
import { type Change, encodePath } from "../app/state";
import type { SiteRows } from "../model/groups";
import type { MetricId } from "../model/metrics";
import type { Kind, Model } from "../model/model";
import type { Search } from "../model/search";
import { shapeOf } from "../model/shape";
import { framesOf, leadFrames, leadOf, startUpFrames } from "../model/stacks";
import { FuncName, Link } from "./basics";
import { formatPlace, plural } from "./format";
import type { Column } from "./Table";

interface SiteProps {
  kind: Kind;
  site: number;
}

const CONTEXT_FRAMES = 8;

function describe(model: Model, { kind, site }: SiteProps) {
  const frames = framesOf(model.tree, model.sites[kind].node[site]);
  return { frames, lead: leadOf(model, frames), label: model.code.funcOf(model.sites[kind].label[site]).name };
}

type Described = ReturnType<typeof describe>;

/** A short label for each site. Those that would share one also name a frame in which their stacks differ. */
export function siteTitles(model: Model, kind: Kind, sites: number[]): string[] {
  const { code } = model;
  const spell = (frame: number) => `${code.funcOf(frame).shortName} ${formatPlace(code.frames[frame])}`.trim();
  const stacks = sites.map((site) => describe(model, { kind, site }));
  return stacks.map(({ frames, lead, label }, index) => {
    let alike = stacks.filter((other, at) => at !== index && spell(other.frames[other.lead]) === spell(frames[lead]));
    const parts = [spell(frames[lead])];
    for (let step = 1; lead + step < frames.length; step++) {
      const same = alike.filter((other) => other.frames[other.lead + step] === frames[lead + step]);
      if (same.length < alike.length) parts.push(spell(frames[lead + step]));
      alike = same;
    }
    // Then inwards, down to the traced function.
    const inner = (stack: Described, step: number) => stack.frames[stack.lead - step] ?? stack.label;
    const way = [parts.join(" ← ")];
    for (let step = 1; step <= lead + 1; step++) {
      const same = alike.filter((other) => inner(other, step) === inner(stacks[index], step));
      if (same.length < alike.length) way.push(step > lead ? label : spell(frames[lead - step]));
      alike = same;
    }
    return way.join(" → ");
  });
}

/** Two lines: the user's own frame, then its way to libc and its callers. The site may be the largest of some `stacks`. */
export function SiteName({ kind, site, tag, stacks = 1 }: SiteProps & { tag?: string; stacks?: number }) {
  const { model, search } = useSession();
  return useMemo(() => spellSite(model, search, { kind, site }, stacks, tag), [model, search, kind, site, stacks, tag]);
}

function spellSite(model: Model, search: Search | null, props: SiteProps, stacks: number, tag?: string) {
  const { code, functionOf } = model;
  const { frames, lead, label } = describe(model, props);
  const chain = (part: number[], arrow: string, withLines = false) =>
    part.map((frame, at) => {
      const { line } = code.frames[frame];
      const name = code.funcOf(frame).shortName + (withLines && line ? `:${line}` : "");
      return [at > 0 && arrow, search?.funcs[functionOf[frame]] ? <mark key={at}>{name}</mark> : name];
    });
  const inner = frames
    .slice(0, lead)
    .filter((frame) => !code.funcOf(frame).wrapper && code.funcOf(frame).name !== label);
  const callers = frames
    .slice(lead + 1, frames.length - startUpFrames(model, frames))
    .filter((frame) => !code.funcOf(frame).wrapper)
    .slice(0, CONTEXT_FRAMES);
  inner.reverse();
  const way =
    inner.length > 2 ? [chain(inner.slice(0, 1), ""), " → … → ", chain(inner.slice(-1), "")] : chain(inner, " → ");
  const func = code.funcOf(frames[lead]);
  return (
    <div class="site">
      <div>
        <FuncName func={func} />{" "}
        <span class="muted">
          {formatPlace(code.frames[frames[lead]]) || (!func.unnamed && code.modules[func.module].name)}
          {tag && ` · ${tag}`}
        </span>
      </div>
      <div class="context">
        {inner.length > 0 && ["→ ", way, " "]}→ <b>{label}</b>
        {stacks > 1 && ` · ${plural(stacks, "stack")}`}
        {callers.length > 0 && [stacks > 1 ? ", the largest from " : " · from ", chain(callers, " ← ", true)]}
      </div>
    </div>
  );
}

/** How many sites a stacked chart draws. */
export const LAYERS = 8;

/** The colour of each row in a stacked chart of the `drawn` ones. */
export function layerColumn(drawn: number[]): Column {
  const cell = (row: number) => {
    const color = drawn.includes(row) ? `series-${drawn.indexOf(row)}` : "runtime";
    return <i class="layer" style={{ background: `var(--${color})` }} />;
  };
  return { id: "layer", title: "", hint: "Colour in the chart", width: 24, cell };
}

/** Where the rows are those of a `list`, `siteOf` gives the site that stands for each. */
export function siteColumn(model: Model, kind: Kind, siteOf = (row: number) => row, list?: SiteRows): Column {
  // Ranks stand in for the names, as there may be a million sites to sort.
  let rankOfFrame: Int32Array | undefined;
  let leads: Int32Array | undefined;
  const { node } = model.sites[kind];
  const rank = () => {
    const { funcs } = model.code;
    const ranks = new Int32Array(funcs.length);
    const order = [...funcs.keys()].sort((a, b) => (funcs[a].name < funcs[b].name ? -1 : 1));
    for (const [place, func] of order.entries()) ranks[func] = place;
    return model.functionOf.map((func) => ranks[func]);
  };
  return {
    id: "site",
    title: "Site",
    value: (row) => {
      rankOfFrame ??= rank();
      leads ??= leadFrames(model);
      return rankOfFrame[leads[node[siteOf(row)]]];
    },
    cell: (row) => <SiteName kind={kind} site={siteOf(row)} stacks={list?.stacksIn(row)} />,
  };
}

export function Detail({ title, children }: { title: ComponentChildren; children: ComponentChildren }) {
  const { go } = useSession();
  return (
    <aside class="detail" aria-label="Details">
      <header>
        <h2>{title}</h2>
        <button type="button" aria-label="Close" onClick={() => closeDetails(go)}>
          ×
        </button>
      </header>
      {children}
    </aside>
  );
}

interface DetailProps extends SiteProps {
  by?: MetricId;
  /** Whether the site stands for several. */
  isLargest?: boolean;
  /** What comes before the stack, */
  children?: ComponentChildren;
  /** and after it. */
  after?: ComponentChildren;
}

/** A site's whole stack. A call reads from the application down to libc, anything else from the innermost frame. */
export function SiteDetail({ by, isLargest, children, after, ...props }: DetailProps) {
  const { model, state, search, baseline } = useSession();
  const { code } = model;
  const { frames, lead, label } = describe(model, props);
  const chain = props.kind === "call_sites";
  const items = frames.map((id, at) => {
    const frame = code.frames[id];
    const func = code.funcs[frame.func];
    const name = <FuncName func={func} />;
    const notes = [formatPlace(frame), !func.unnamed && code.modules[func.module].name, frame.inlined && "inlined"];
    notes.push(frame.inferred && "inferred from a tail call");
    return (
      <li key={at} class={`${at === lead ? "lead" : ""} ${search?.funcs[frame.func] ? "match" : ""}`}>
        {by && !baseline ? <Link to={{ view: "functions", by, pick: `${frame.func}` }}>{name}</Link> : name}
        <span class="muted" title={formatPlace(frame, true)}>
          {notes.filter(Boolean).join(" · ")}
        </span>
      </li>
    );
  });
  if (chain) items.reverse();
  const startUp = chain ? startUpFrames(model, frames) : 0;

  const inFlame = (): Change => {
    const shape = shapeOf(model, props.kind, !!state.wrappers);
    const path = framesOf(shape.tree, shape.node[props.site]).map((frame) => model.functionOf[frame]);
    return { view: "flame", by, up: "", fold: "", only: "", zoom: encodePath(path.reverse()) };
  };
  return (
    <Detail title={<FuncName func={code.funcOf(frames[lead])} />}>
      {children}
      <h3>
        {chain ? `Chain to ${label}` : `${isLargest ? "Largest stack" : "Stack"} of ${label}, innermost first`}
        {by && <Link to={inFlame()}>Show in the flame graph</Link>}
      </h3>
      {startUp > 1 && (
        <details>
          <summary class="muted">{startUp} frames of the runtime</summary>
          <ol class="stack">{items.slice(0, startUp)}</ol>
        </details>
      )}
      <ol class="stack">{items.slice(startUp > 1 ? startUp : 0)}</ol>
      {after}
    </Detail>
  );
}
