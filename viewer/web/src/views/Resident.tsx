import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { Scope, sum } from "../model/scope";
import type { Process, Profile, RssSplit } from "../profile/schema";
import { Amount, Card, Empty, Link, type Part, SplitBar } from "../widgets/basics";
import { formatEnding, plural, processName, threadName } from "../widgets/format";
import { SAMPLED } from "./Nothing";
import { SiteTable } from "./SiteTable";

/** A child that was spawned, or that went on to exec, has a command of its own. */
function isForked({ processes }: Profile, { parent, pid, command }: Process): boolean {
  return parent !== null && processes[parent].pid !== pid && `${processes[parent].command}` === `${command}`;
}

function whyNoSplit(profile: Profile, process: Process): string {
  if (process.untraced) return `The process was not traced: ${process.untraced}.`;
  if (profile.sample_bytes > 0) return `The reason: ${SAMPLED}, and the split needs every block.`;
  if (process.ending === "killed" || process.ending === "exec") return `The process was ${formatEnding(process)}.`;
  if (process.ending === "running" && !profile.snapshot) return "It is split when a process exits, and by a snapshot.";
  if (!process.leaks && !profile.snapshot && process.leaks_unknown) return `The reason: ${process.leaks_unknown}.`;
  if (!isForked(profile, process)) return "The profile does not say why.";
  return "A forked child has a split only with glibc's allocator, and a large one only if it has blocks of its own.";
}

function anonymousParts(rss: RssSplit): Part[] {
  const named = [
    { label: "GC heap", bytes: rss.gc_heap_bytes, color: "series-4" },
    { label: "Compiled code", bytes: rss.jit_code_bytes, color: "series-5" },
    { label: "Loader heaps (types and methods)", bytes: rss.loader_heap_bytes, color: "series-6" },
  ].filter(({ bytes }) => bytes > 0);
  const rest = Math.max(0, rss.anonymous_bytes - sum(named.map(({ bytes }) => bytes)));
  return [...named, { label: "Other anonymous memory", bytes: rest, color: "series-2" }];
}

/** What the parts include that their names do not tell. */
function SplitNotes({ process }: { process: Process }) {
  const { model, scope } = useSession();
  const [profile] = model.profiles;
  const leaked = useMemo(() => new Scope(model, [process]).total("leaked"), [process]);
  const its = { process: `${profile.processes.indexOf(process)}`, thread: "" };
  const stacks = process.thread_stacks;
  return (
    <div class="muted split-notes">
      {leaked > 0 && (
        <p>
          Live blocks include <Amount value={leaked} unit="bytes" /> that leaked.{" "}
          <Link to={{ view: "sites", by: "leaked", search: "", ...its }}>Show the leaks</Link>
        </p>
      )}
      {stacks.rows > 0 && (
        <p>
          Anonymous memory includes <Amount value={sum(stacks.resident_bytes)} unit="bytes" /> in{" "}
          {plural(sum(stacks.count), "thread stack")}, of <Amount value={sum(stacks.mapped_bytes)} unit="bytes" />{" "}
          mapped.
        </p>
      )}
      {scope.thread !== null && <p>These are the parts of the whole process: threads share its memory.</p>}
      {isForked(profile, process) && (
        <p>A forked child's parts include what it inherited, which its parent may share.</p>
      )}
    </div>
  );
}

export function Resident() {
  const { model, scope } = useSession();
  const process = scope.largest?.rss ? scope.largest : scope.processes.findLast(({ rss }) => rss);
  const rss = process?.rss;
  const diagnosis = process?.diagnosis;
  const many = scope.processes.length > 1 && `${plural(scope.processes.length, "process", "processes")}, added up`;
  const mapper = scope.thread === null ? many : `thread ${threadName(scope.threads[0])}`;
  return (
    <SiteTable kind="mapping_sites">
      <div class="above">
        {rss ? (
          <Card
            title={`Resident memory of ${processName(process)}`}
            more={
              <>
                <Amount value={rss.total_bytes} unit="bytes" />{" "}
                {model.profiles[0].snapshot ? "at the snapshot" : "at exit"}
              </>
            }
          >
            <SplitBar
              parts={[
                { label: "Live heap", bytes: rss.live_heap_bytes, color: "series-0" },
                { label: "Held by the allocator, in no live block", bytes: rss.retained_bytes, color: "series-1" },
                ...anonymousParts(rss),
                { label: "Files and code", bytes: rss.file_bytes, color: "series-3" },
                { label: "The tracer", bytes: rss.tracer_bytes, color: "runtime" },
              ]}
            />
            {diagnosis && <p class="diagnosis">{diagnosis}</p>}
            <SplitNotes process={process} />
          </Card>
        ) : (
          <Empty title="Resident memory was not split into parts">
            {scope.largest && whyNoSplit(model.profiles[0], scope.largest)}
          </Empty>
        )}
        <h2>Memory that the program mapped itself {mapper && <span class="muted">in {mapper}</span>}</h2>
      </div>
    </SiteTable>
  );
}
