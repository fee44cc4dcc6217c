import { useSession } from "../app/session";
import { METRICS } from "../model/metrics";
import type { Kind } from "../model/model";
import { Choice, GroupChoice } from "../widgets/controls";
import { SiteTable } from "./SiteTable";

const HINTS: Partial<Record<Kind, string>> = {
  managed_sites: "Estimated from the runtime's samples, for whole processes.",
  bad_frees: "Frees of a pointer that was not live.",
};

function Kinds({ options }: { options: [Kind, string][] }) {
  const { state, scope, by } = useSession();
  const [kind] = options.find(([option]) => option === (state.kind || METRICS[by].kind)) ?? options[0];
  return (
    <>
      <div class="toolbar">
        <Choice label="Kind" value={kind} options={options} change={(kind) => ({ kind, sort: "", pick: "" })} />
        {kind === "heap_sites" && <GroupChoice />}
        <span class="muted">
          {kind === "heap_sites" && scope.processes.length > 1 ? "Each process's peak is added up." : HINTS[kind]}
        </span>
      </div>
      <SiteTable kind={kind} />
    </>
  );
}

export function Sites() {
  return (
    <Kinds
      options={[
        ["heap_sites", "Heap"],
        ["managed_sites", "Managed"],
        ["bad_frees", "Bad frees"],
      ]}
    />
  );
}

export function Calls() {
  return (
    <Kinds
      options={[
        ["call_sites", "Calls"],
        ["open_descriptors", "Descriptors left open"],
      ]}
    />
  );
}
