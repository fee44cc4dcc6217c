import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { indexIn } from "../app/state";
import { HolderDetail } from "../holders/HolderDetail";
import { HolderTable } from "../holders/HolderTable";
import { Icicle } from "../holders/Icicle";
import { HUES, stepHue } from "../holders/names";
import { holderSteps, holdingProcess, type Step, type HolderTable as Table } from "../model/holders";
import type { Process } from "../profile/schema";
import { Empty, Swatch } from "../widgets/basics";
import { Choice } from "../widgets/controls";

const TABLES: [Table, string][] = [
  ["gc_holders", "Holders of objects"],
  ["gc_types", "Live objects"],
  ["holders", "Native heap"],
];

export function Holders() {
  const { scope, baseline, state } = useSession();
  const options = holdingProcess(scope, "gc_holders") ? TABLES : TABLES.slice(-1);
  const [table] = options.find(([option]) => option === state.kind) ?? options[0];
  const sides = [scope, ...(baseline ? [baseline] : [])].map((side) => holdingProcess(side, table));
  const lacking = sides.findIndex((process) => process?.[table].unknown !== "");
  const [newer, older] = sides;
  const steps = useMemo(
    () => lacking < 0 && holderSteps(table, newer as Process, older),
    [table, newer, older, lacking],
  );
  return (
    <>
      <div class="toolbar">
        {options.length > 1 && (
          <Choice
            label="Kind"
            value={table}
            options={options}
            change={(kind) => ({ kind, pick: "", within: "", toggled: "" })}
          />
        )}
        <span class="muted">
          {table === "gc_types" ? "The GC heap by type." : "What keeps the live memory alive, each byte counted once."}
          {scope.thread !== null && " For the whole process, not the thread."}
        </span>
        {steps && <Legend steps={steps} />}
      </div>
      {steps ? (
        <Tree steps={steps} counted={table === "holders" ? "Blocks" : "Objects"} />
      ) : (
        <Unknown reason={sides[lacking]?.[table].unknown} side={baseline ? ["new", "old"][lacking] : ""} />
      )}
    </>
  );
}

function Unknown({ reason, side }: { reason?: string | null; side: string }) {
  const profile = side ? `the ${side} profile` : "this profile";
  if (reason) return <Empty title={`Holders are unknown in ${profile}`}>The reason: {reason}.</Empty>;
  return (
    <Empty title={`Holders are not in ${profile}`}>
      Find them in a running program with: <span class="code">tracelens snapshot PID --holders</span>
    </Empty>
  );
}

function Legend({ steps }: { steps: Step[] }) {
  const { baseline } = useSession();
  const used = useMemo(() => new Set<string>(steps.slice(1).map(stepHue)), [steps]);
  const entries = baseline
    ? Object.entries({ grew: "grew", shrank: "shrank" })
    : Object.entries(HUES).filter(([hue]) => used.has(hue));
  return (
    <span class="legend">
      {entries.map(([hue, meaning]) => (
        <span key={hue}>
          <Swatch color={hue} />
          {meaning}
        </span>
      ))}
    </span>
  );
}

function Tree({ steps, counted }: { steps: Step[]; counted: string }) {
  const { state, baseline } = useSession();
  const [top] = steps;
  const picked: Step | undefined = steps[indexIn(state.pick, steps.length) ?? -1];
  if (top.weight === 0) {
    return baseline ? (
      <Empty title="No change">Every holder has the same size in both.</Empty>
    ) : (
      <Empty title="Nothing is live" />
    );
  }
  return (
    <div class="panes">
      <div class="pane">
        <div class="above">
          <Icicle top={top} focus={steps[indexIn(state.within, steps.length) ?? 0]} />
        </div>
        <HolderTable steps={steps} picked={picked} counted={counted} />
      </div>
      {picked && <HolderDetail step={picked} counted={counted} />}
    </div>
  );
}
