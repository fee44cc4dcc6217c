import { useSession } from "../app/session";
import type { Process } from "../profile/schema";
import { Amount, Card, Empty, SplitBar } from "../widgets/basics";
import { formatBytes, processName } from "../widgets/format";
import { SiteTable } from "./SiteTable";

const WORTH_SAYING = 4 * 2 ** 20;

/** Says so if the allocator explains most of the resident memory, by the rule of viewer/query/figures.cpp. */
export function diagnose({ rss }: Process): string | null {
  if (!rss || rss.retained_bytes < Math.max(WORTH_SAYING, rss.live_heap_bytes + 1, Math.floor(rss.total_bytes / 3)))
    return null;
  return `The allocator holds ${formatBytes(rss.retained_bytes)} that is in no live block: retention or fragmentation, not a leak.`;
}

export function Resident() {
  const { model, scope } = useSession();
  const process = scope.largest?.rss ? scope.largest : scope.processes.findLast(({ rss }) => rss);
  const rss = process?.rss;
  const diagnosis = process && diagnose(process);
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
                { label: "Other anonymous memory", bytes: rss.anonymous_bytes, color: "series-2" },
                { label: "Files and code", bytes: rss.file_bytes, color: "series-3" },
                { label: "The tracer", bytes: rss.tracer_bytes, color: "runtime" },
              ]}
            />
            {diagnosis && <p class="diagnosis">{diagnosis}</p>}
          </Card>
        ) : (
          <Empty title="Resident memory was not measured">It is read when a process exits, and by a snapshot.</Empty>
        )}
        <h2>Memory that the program mapped itself</h2>
      </div>
    </SiteTable>
  );
}
