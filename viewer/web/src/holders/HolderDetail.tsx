import type { ComponentChildren } from "preact";
import { useSession } from "../app/session";
import type { Change } from "../app/state";
import { baseName } from "../model/code";
import { groupsOf } from "../model/groups";
import { own, type Step } from "../model/holders";
import type { Model } from "../model/model";
import type { Profile } from "../profile/schema";
import { ExactAmount, Figures, Link } from "../widgets/basics";
import { Source } from "../widgets/Source";
import { Detail } from "../widgets/site";
import { labelOf, pathLabel } from "./names";

type Origin = NonNullable<Step["origin"]>;

/** The way to the sites of the line that allocated most of a step's own memory. */
function sitesLink(model: Model, { process, row }: Origin): Change | undefined {
  for (const kind of ["heap_sites", "managed_sites"] as const) {
    const at = Array.prototype.indexOf.call(process[kind].stack, row.stack);
    if (row.stack === 0 || at < 0) continue;
    const site = (model.sites[kind].ofRow.get(process) as Int32Array)[at];
    if (kind === "managed_sites") return { view: "sites", kind, by: "managed", pick: `${site}` };
    return { view: "sites", kind, by: "unfreed", group: "", pick: `${groupsOf(model, "line").ofSite[site]}` };
  }
}

function AllocatedAt({ origin }: { origin: Origin }) {
  const { model } = useSession();
  const profile = model.profiles.find(({ processes }) => processes.includes(origin.process)) as Profile;
  const { frames, strings, short_names } = profile;
  const { frame } = origin.row;
  const [file, line] = [strings[frames.file[frame]], frames.line[frame]];
  const link = sitesLink(model, origin);
  return (
    <>
      <h3>Most of its own memory is from {link && <Link to={link}>Show the sites</Link>}</h3>
      <p>
        <span class="code">{short_names[frames.function[frame]]}</span>{" "}
        <span class="muted">{line > 0 ? `${baseName(file)}:${line}` : baseName(strings[frames.module[frame]])}</span>
      </p>
      <Source file={file} line={line} by="unfreed" />
    </>
  );
}

/** `counted` says what the step's `blocks` are. */
export function HolderDetail({ step, counted }: { step: Step; counted: string }) {
  const { baseline } = useSession();
  const { now, before, origin } = step;
  if (!origin) return null;
  const figures: [string, ComponentChildren][] = [];
  const add = (label: string, value: number, unit: "bytes" | "count", change = false) =>
    figures.push([label, <ExactAmount key={label} value={value} unit={unit} change={change} />]);
  if (baseline) {
    add("Old", before.bytes, "bytes");
    add("New", now.bytes, "bytes");
    add("Change", now.bytes - before.bytes, "bytes", true);
    add(counted, now.blocks - before.blocks, "count", true);
  } else {
    add("Retained", now.bytes, "bytes");
    add(counted, now.blocks, "count");
    if (step.children.length > 0) add("Its own", own(step, "bytes"), "bytes");
  }
  if (now.nativeBlocks > 0) {
    add("On the GC heap", now.bytes - now.nativeBytes, "bytes");
    add("Native", now.nativeBytes, "bytes");
    add("Native blocks", now.nativeBlocks, "count");
  }
  return (
    <Detail title={<span class="code">{labelOf(step)}</span>}>
      <Figures items={figures} />
      <h3>Path {step.children.length > 0 && <Link to={{ within: `${step.id}` }}>Zoom the chart to it</Link>}</h3>
      <p class="code">{pathLabel(step)}</p>
      {origin.row.type && (
        <>
          <h3>Type</h3>
          <p class="code">{origin.row.type}</p>
        </>
      )}
      {origin.row.frame !== 0 && <AllocatedAt origin={origin} />}
    </Detail>
  );
}
