import { useMemo } from "preact/hooks";
import { baseName } from "../model/code";
import { processTree } from "../model/process_tree";
import type { Profile } from "../profile/schema";
import { SearchBox } from "../widgets/controls";
import { formatBytes, plural, processName, threadName } from "../widgets/format";
import { useSession } from "./session";
import type { View } from "./views";

export function Header({ views, current, onTheme }: { views: View[]; current: View; onTheme: () => void }) {
  const { href, model, baseline, theme } = useSession();
  return (
    <header class="top">
      <span class="brand">tracelens{baseline && <span class="muted"> diff</span>}</span>
      <nav aria-label="Views">
        {views.map(({ id, title, key }) => (
          <a key={id} href={href({ view: id })} title={`Key: ${key}`} aria-current={id === current.id && "page"}>
            {title}
          </a>
        ))}
      </nav>
      <span class="tools">
        {current.searches && <SearchBox />}
        {model.role === "single" && <ScopePicker />}
        <button
          type="button"
          aria-label={`Switch to the ${theme === "dark" ? "light" : "dark"} theme`}
          onClick={onTheme}
        >
          <i class="theme-icon" />
        </button>
      </span>
    </header>
  );
}

function ScopePicker() {
  const { model, scope, go } = useSession();
  const { processes } = model.profiles[0];
  const options = useMemo(
    () =>
      processTree(processes).map(({ process, thread, depth }) => (
        <option key={`${process}/${thread}`} value={`${process}/${thread ?? ""}`}>
          {"\u2003".repeat(Math.min(depth, 8))}
          {thread === null
            ? processName(processes[process])
            : `thread ${threadName(processes[process].threads[thread])}`}
        </option>
      )),
    [processes],
  );
  if (options.length < 2) return null;
  const value = scope.processes.length > 1 ? "/" : `${processes.indexOf(scope.processes[0])}/${scope.thread ?? ""}`;
  return (
    <select
      aria-label="Process or thread"
      class={scope.thread !== null || scope.processes.length < processes.length ? "narrowed" : ""}
      value={value}
      onChange={(event) => {
        const [process, thread] = event.currentTarget.value.split("/");
        go({ process, thread, range: "" });
      }}
    >
      {processes.length > 1 && <option value="/">All {plural(processes.length, "process", "processes")}</option>}
      {options}
    </select>
  );
}

function hiddenHeaps({ processes }: Profile): string[] {
  const texts = processes.flatMap(({ command, hidden_heaps }) =>
    hidden_heaps.map(({ text }) => `The figures of ${baseName(command[0] ?? "?")} miss a heap: ${text}`),
  );
  return [...new Set(texts)];
}

/** Each thing is said once: a notice stands in for the field that it explains, unless the view itself does that. */
function caveats(profile: Profile, viewNamesUntraced: boolean, isCompared: boolean): string[] {
  const find = (code: string) => profile.notices.find((notice) => notice.code === code);
  const checkpoint = profile.complete || profile.snapshot ? undefined : find("checkpoint");
  const others = profile.notices.filter(
    (notice) => notice !== checkpoint && !(viewNamesUntraced && notice.code === "untraced"),
  );
  const lost = `${plural(profile.lost_events, "event was", "events were")} lost`;
  const running = profile.processes.some((process) => process.ending === "running");
  const state = running
    ? "the program was still running when it was written."
    : "tracing stopped before the program did.";
  return [
    profile.snapshot
      ? !isCompared && "A snapshot of a running program."
      : !profile.complete && `Incomplete profile: ${checkpoint?.text ?? state}`,
    profile.sample_bytes > 0 &&
      `Sampled at one allocation in ${formatBytes(profile.sample_bytes)}: all heap figures are estimates.`,
    profile.lost_events > 0 && !find("lost_events") && `${lost}.`,
    ...hiddenHeaps(profile),
    ...others.map((notice) => notice.text),
  ].filter((text) => text !== false);
}

/** What limits the profile's figures, above every view. */
export function Notices({ view }: { view: View }) {
  const { model, series, scope } = useSession();
  const { profiles } = model;
  const explained = view.id === "overview" && scope.processes.some((process) => process.untraced);
  const side = (index: number) => (model.role === "diff" ? ["Old: ", "New: "][index] : "");
  const texts = profiles.flatMap((profile, index) =>
    caveats(profile, explained, !!series || model.role === "diff").map((text) => side(index) + text),
  );
  const notices = [...new Set(texts)];
  if (notices.length === 0) return null;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll a long list.
    <ul class="notices" aria-label="Notices" tabIndex={0}>
      {notices.map((text, index) => (
        <li key={index}>{text}</li>
      ))}
    </ul>
  );
}
