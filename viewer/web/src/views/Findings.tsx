import { useSession } from "../app/session";
import type { Change } from "../app/state";
import { Link } from "../widgets/basics";
import { formatEnding, plural, processName } from "../widgets/format";

/** What deserves a look and would not show in the totals. */
export function Findings() {
  const { scope } = useSession();
  const findings: [text: string, to: Change][] = [];
  const note = (count: number, text: string, to: Change) => count > 0 && findings.push([text, to]);

  const badFrees = scope.total("bad_frees");
  note(badFrees, `${plural(badFrees, "free")} of a pointer that was not live.`, { view: "sites", kind: "bad_frees" });
  const killed = scope.processes.filter((process) => process.ending === "killed");
  if (killed.length === 1) note(1, `${processName(killed[0])} was ${formatEnding(killed[0])}.`, { view: "processes" });
  else note(killed.length, `${killed.length} processes were killed by a signal.`, { view: "processes" });
  const untraced = scope.processes.filter((process) => process.untraced);
  if (untraced.length > 0) {
    const others = untraced.length > 1 ? ` Nor were ${plural(untraced.length - 1, "other")}.` : "";
    note(1, `${processName(untraced[0])} was not traced: ${untraced[0].untraced}.${others}`, { view: "processes" });
  }
  const diagnosis = scope.largest?.diagnosis;
  if (diagnosis) note(1, diagnosis, { view: "resident" });
  const open = scope.total("open");
  note(open, `${plural(open, "descriptor")} left open.`, { view: "calls", kind: "open_descriptors" });

  if (findings.length === 0) return null;
  return (
    <ul class="findings">
      {findings.map(([text, to]) => (
        <li key={text}>
          {text} <Link to={to}>Show</Link>
        </li>
      ))}
    </ul>
  );
}
