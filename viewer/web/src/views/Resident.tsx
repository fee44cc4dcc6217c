import { useSession } from "../app/session";
import { Amount, Card, Empty, SplitBar } from "../widgets/basics";
import { processName } from "../widgets/format";
import { SiteTable } from "./SiteTable";

export function Resident() {
  const { model, scope } = useSession();
  const process = scope.largest?.rss ? scope.largest : scope.processes.findLast(({ rss }) => rss);
  const rss = process?.rss;
  const diagnosis = process?.diagnosis;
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
