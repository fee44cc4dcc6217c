import { focusView } from "../app/keys";
import { useSession } from "../app/session";
import type { Change, State } from "../app/state";
import { type Groups, groupsOf } from "../model/groups";
import { METRICS } from "../model/metrics";
import type { Kind } from "../model/model";

interface ChoiceProps<Value> {
  label: string;
  value: Value;
  options: [value: Value, label: string][];
  change: (value: Value) => Change;
}

export function Choice<Value extends string>({ label, value, options, change }: ChoiceProps<Value>) {
  const { go } = useSession();
  return (
    <fieldset class="choice" aria-label={label}>
      {options.map(([option, text]) => (
        <button type="button" key={option} aria-pressed={option === value} onClick={() => go(change(option))}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

export function MetricChoice() {
  const { by, metrics } = useSession();
  return (
    <Choice
      label="Figure"
      value={by}
      options={metrics.map((id) => [id, METRICS[id].label])}
      change={(by) => ({ by })}
    />
  );
}

/** A diff matches code by function, so it has no lines to choose. */
export function GroupChoice() {
  const { state, baseline } = useSession();
  const options: [string, string][] = baseline
    ? [["", "By function"]]
    : [
        ["", "By line"],
        ["function", "By function"],
      ];
  options.push(["stack", "By stack"]);
  const value = options.some(([option]) => option === state.group) ? state.group : "";
  return <Choice label="Grouping" value={value} options={options} change={(group) => ({ group, pick: "" })} />;
}

/** The groups that the user has chosen. Only heap sites have any. */
export function useGroups(kind: Kind): Groups | null {
  const { model, state } = useSession();
  if (kind !== "heap_sites" || state.group === "stack") return null;
  return groupsOf(model, state.group === "function" ? "function" : "line");
}

export function Toggle({ name, label, hint, also }: { name: keyof State; label: string; hint: string; also?: Change }) {
  const { state, go } = useSession();
  return (
    <label class="toggle" title={hint}>
      <input type="checkbox" checked={!!state[name]} onChange={() => go({ [name]: state[name] ? "" : "1", ...also })} />
      {label}
    </label>
  );
}

export function WrapperToggle() {
  return (
    <Toggle
      name="wrappers"
      label="Allocator frames"
      hint="Show operator new and the standard library's containers at the end of each stack"
      also={{ zoom: "" }}
    />
  );
}

export function SearchBox() {
  const { state, go, searchError } = useSession();
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
    event.preventDefault();
    focusView();
    // Either key ends the typing, so the next search is a step of its own.
    go(event.key === "Escape" ? { search: "" } : {});
  };
  return (
    <span class="search">
      {searchError && <span role="alert">{searchError}</span>}
      <input
        type="search"
        aria-label="Search"
        aria-invalid={!!searchError}
        placeholder="Name or regex ( / )"
        spellcheck={false}
        value={state.search}
        onInput={(event) => go({ search: event.currentTarget.value }, "typing")}
        onKeyDown={onKeyDown}
      />
    </span>
  );
}
