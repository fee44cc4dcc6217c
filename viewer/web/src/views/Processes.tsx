import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { METRICS, type MetricId } from "../model/metrics";
import { type Member, processTree } from "../model/process_tree";
import { indicesWhere } from "../model/scope";
import type { Process } from "../profile/schema";
import { Amount, Empty, Link } from "../widgets/basics";
import { formatCommand, formatEnding, formatTime, processName, threadName } from "../widgets/format";
import { type Column, Table } from "../widgets/Table";

const FIGURES: MetricId[] = ["peak", "unfreed", "leaked", "count"];
const DEEPEST_INDENT = 12;

/** The figure of each thread, then of the whole process. */
function byThread(process: Process, id: MetricId): Float64Array {
  const column = METRICS[id].column(process);
  const totals = new Float64Array(process.threads.length + 1);
  for (let row = 0; row < column.length; row++) {
    totals[process.heap_sites.thread[row]] += column[row];
    totals[process.threads.length] += column[row];
  }
  return totals;
}

export function Processes() {
  const { model, search } = useSession();
  const { processes } = model.profiles[0];
  const { members, columns, name } = useMemo(() => {
    const members = processTree(processes);
    const processOf = (row: number) => processes[members[row].process];
    const name = (row: number) => {
      const { thread } = members[row];
      return thread === null ? formatCommand(processOf(row)) : threadName(processOf(row).threads[thread]);
    };
    const figure = (id: MetricId): Column => {
      const { label, unit } = METRICS[id];
      const totals = processes.map((process) => byThread(process, id));
      const value = (row: number) => totals[members[row].process].at(members[row].thread ?? -1) ?? 0;
      const known = (row: number) => (id === "leaked" ? processOf(row).leaks : !processOf(row).untraced);
      const cell = (row: number) =>
        known(row) ? (
          <Amount value={value(row)} unit={unit} />
        ) : (
          <span class="zero" title={processOf(row).untraced || processOf(row).leaks_unknown}>
            unknown
          </span>
        );
      return { id, title: label, unit, value, cell, minor: id === "unfreed", spare: id !== "peak" };
    };
    const cell = (row: number) => <MemberName member={members[row]} process={processOf(row)} name={name(row)} />;
    const columns = [
      { id: "tree", title: "Process or thread", value: (row: number) => row, cell },
      ...FIGURES.map(figure),
    ];
    return { members, columns, name };
  }, [model]);
  const rows = useMemo(() => {
    const labels = (row: number) => {
      const process = processes[members[row].process];
      return members[row].thread === null ? [`${process.pid}`, `pid ${process.pid}`, processName(process)] : [];
    };
    return indicesWhere(
      members.length,
      (row) => !search || [name(row), ...labels(row)].some((text) => search.test(text)),
    );
  }, [members, search]);
  return (
    <>
      <div class="toolbar muted">Pick a process or a thread to narrow every view to it.</div>
      <div class="pane">
        {rows.length > 0 ? <Table rows={rows} columns={columns} sort="tree" /> : <Empty title="No process to show" />}
      </div>
    </>
  );
}

function MemberName({ member, process, name }: { member: Member; process: Process; name: string }) {
  const { state } = useSession();
  const to = { process: `${member.process}`, thread: `${member.thread ?? ""}` };
  const current = state.process === to.process && state.thread === to.thread;
  const depth = state.sort && state.sort !== "tree" ? 0 : Math.min(member.depth, DEEPEST_INDENT);
  const failed = process.ending === "killed" || (process.ending === "exited" && process.status !== 0);
  return (
    <div class={`site member ${current ? "current" : ""}`} style={{ "--depth": depth }}>
      <div title={name}>
        {member.thread !== null && <span class="muted">thread </span>}
        <Link to={{ ...to, view: "overview", zoom: "", range: "" }} class={member.thread === null ? "code" : ""}>
          {name || "unknown command"}
        </Link>
      </div>
      {member.thread === null && (
        <div class="context">
          pid {process.pid} · started {formatTime(process.start_ns)} into the run · ran{" "}
          {formatTime(Math.max(0, process.end_ns - process.start_ns))} ·{" "}
          <span class={failed ? "grew" : ""}>{formatEnding(process)}</span>
          {process.untraced && <span class="untraced"> · not traced: {process.untraced}</span>}
        </div>
      )}
    </div>
  );
}
