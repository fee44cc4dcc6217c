import { type Column, OWNERS, type Process } from "../profile/schema";
import type { Kind } from "./model";

export type Unit = "bytes" | "count" | "time";

/** A figure that every site of one kind has. */
export interface Metric {
  kind: Kind;
  label: string;
  /** What the figure means, as a phrase that follows an amount. */
  meaning: string;
  unit: Unit;
  /** The figure for each row of the process's table. Empty if it is zero in all. */
  column: (process: Process) => Column;
  /** Merged rows add up, unless this is set. */
  maximum?: boolean;
}

const ZEROS = new Float64Array(0);

function leaked(process: Process, figure: "bytes" | "blocks"): Float64Array {
  const { leaks } = process;
  if (!leaks?.rows) return ZEROS;
  const column = new Float64Array(process.heap_sites.rows);
  for (let row = 0; row < leaks.rows; row++) column[leaks.site[row]] += leaks[figure][row];
  return column;
}

function direct(process: Process): Column {
  const { held_leaks: held } = process;
  if (!held) return ZEROS;
  const column = leaked(process, "bytes");
  for (let row = 0; row < held.rows; row++) {
    column[held.site[row]] = Math.max(0, column[held.site[row]] - held.bytes[row]);
  }
  return column;
}

function leakedByRuntime(process: Process): Column {
  if (!process.owners) return ZEROS;
  const runtime = OWNERS.indexOf("runtime");
  return leaked(process, "bytes").map((bytes, row) => (process.owners?.[row] === runtime ? bytes : 0));
}

function failures({ call_sites, call_errors }: Process): Column {
  return Array.from({ length: call_sites.rows }, (_, row) =>
    Object.values(call_errors[row] ?? {}).reduce((sum, count) => sum + count, 0),
  );
}

function of<K extends Kind>(kind: K) {
  type Source = Exclude<keyof Process[K], "rows"> | Metric["column"];
  return (label: string, unit: Unit, meaning: string, source: Source): Metric => ({
    kind,
    label,
    unit,
    meaning,
    column: typeof source === "function" ? source : (process) => process[kind][source] as Column,
  });
}

const heap = of("heap_sites");
const call = of("call_sites");
const mapping = of("mapping_sites");
const managed = of("managed_sites");

export const METRICS = {
  peak: heap("Peak", "bytes", "held at the peak", "peak_bytes"),
  unfreed: heap("Unfreed", "bytes", "still allocated at the end", "unfreed_bytes"),
  leaked: heap("Leaked", "bytes", "unfreed and unreachable", (process) => leaked(process, "bytes")),
  direct: heap("Direct", "bytes", "leaked, with no other leaked block pointing to it", direct),
  count: heap("Allocations", "count", "allocations", "count"),
  bytes: heap("Allocated", "bytes", "allocated in all", "bytes"),
  temporary: heap("Temporary", "count", "allocations freed before the thread's next one", "temporary"),
  unfreed_blocks: heap("Unfreed blocks", "count", "blocks still allocated at the end", "unfreed_blocks"),
  leaked_blocks: heap("Leaked blocks", "count", "unreachable blocks", (process) => leaked(process, "blocks")),
  leaked_by_runtime: heap("Runtime's leaks", "bytes", "leaked by the runtime itself", leakedByRuntime),
  unscanned: heap("Not scanned", "bytes", "unfreed where no leak scan was made", (process) =>
    process.leaks ? ZEROS : process.heap_sites.unfreed_bytes,
  ),

  calls: call("Calls", "count", "calls", "count"),
  failures: call("Failed", "count", "failed calls", failures),
  call_time: call("Time", "time", "spent in calls", "total_ns"),
  longest: { ...call("Longest", "time", "in the longest call", "longest_ns"), maximum: true },
  moved: call("Moved", "bytes", "read, written, sent or received", "bytes"),

  mapped: mapping("Mapped", "bytes", "of anonymous memory still mapped", "anonymous_bytes"),
  mapped_files: mapping("Files", "bytes", "of files still mapped", "file_bytes"),
  reserved: mapping("Reserved", "bytes", "mapped with no access", "reserved_bytes"),
  ever_mapped: mapping("In all", "bytes", "mapped in all", "bytes"),
  mappings: mapping("Mappings", "count", "mappings made", "count"),

  managed: managed("Managed", "bytes", "allocated on the GC heap, estimated from samples", "bytes"),
  samples: managed("Samples", "count", "samples", "samples"),

  bad_frees: of("bad_frees")("Bad frees", "count", "frees of a pointer that was not live", "count"),
  open: of("open_descriptors")("Left open", "count", "descriptors left open", (process) =>
    new Float64Array(process.open_descriptors.rows).fill(1),
  ),
} satisfies Record<string, Metric>;

export type MetricId = keyof typeof METRICS;

/** The figures that a graph can be drawn by. The optional ones are offered only where they are not zero. */
export const MAIN_METRICS: MetricId[] = ["peak", "unfreed", "leaked", "count", "bytes", "temporary", "calls"];
export const OPTIONAL_METRICS: MetricId[] = ["mapped", "managed"];
