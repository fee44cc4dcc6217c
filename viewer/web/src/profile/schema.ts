// The profile as docs/profile-format.md describes it, once checked.

export type Column = ArrayLike<number>;
export type Table<Name extends string> = Record<Name, Column> & { rows: number };

/** What a column may hold: any count, or an index into the named list. */
export type Domain = "number" | "strings" | "nodes" | "frames" | "threads" | "sites" | "origins";

const SITE_KEY = { function: "strings", stack: "nodes", thread: "threads" } as const;

function numbers<Name extends string>(...names: Name[]): Record<Name, "number"> {
  return Object.fromEntries(names.map((name) => [name, "number"])) as Record<Name, "number">;
}

export const RESIZE_SUMS = ["count", "grown", "added_bytes", "moved_bytes"] as const;
/** In the order of the values of `spreads.of`. */
export const SPREAD_KINDS = ["size", "lifetime", "lifespan", "age"] as const;

export const TABLES = {
  frames: {
    function: "strings",
    module: "strings",
    file: "strings",
    inlined_into: "frames",
    origin: "origins",
    ...numbers("line", "managed", "inferred"),
  },
  nodes: { parent_distance: "number", frame: "frames" },
  heap_sites: {
    ...SITE_KEY,
    ...numbers("count", "bytes", "peak_bytes", "unfreed_blocks", "unfreed_bytes", "temporary"),
  },
  leaks: { site: "sites", ...numbers("blocks", "bytes") },
  held_leaks: { site: "sites", ...numbers("blocks", "bytes") },
  call_sites: { ...SITE_KEY, ...numbers("count", "total_ns", "longest_ns", "bytes") },
  mapping_sites: { ...SITE_KEY, ...numbers("count", "bytes", "anonymous_bytes", "file_bytes", "reserved_bytes") },
  bad_frees: { ...SITE_KEY, ...numbers("count", "first_address") },
  open_descriptors: { ...SITE_KEY, descriptor: "number", target: "strings" },
  managed_sites: { type: "strings", stack: "nodes", ...numbers("samples", "bytes") },
  timeline: numbers("time_ns", "heap_bytes", "rss_bytes", "gc_bytes", "allocations"),
  heap_sample: { sites: "sites", bytes: "number" },
  spreads: { site: "sites", ...numbers("of", "bin", "lowest", "highest", "samples", "blocks") },
  resizes: { site: "sites", ...numbers(...RESIZE_SUMS, "largest_bytes") },
  thread_stacks: numbers("count", "mapped_bytes", "resident_bytes"),
  marks: numbers("time_ns", "heap_bytes"),
  holders: { frame: "frames", stack: "nodes", ...numbers("bytes", "blocks", "native_bytes", "native_blocks") },
  gc_types: numbers("objects", "bytes"),
  roles: {
    ...numbers("claim", "outermost_claim", "plumbing", "wrapper", "marker", "unnamed", "hides_callees", "start_up"),
    line_group: "frames",
    function_group: "frames",
  },
} as const satisfies Record<string, Record<string, Domain>>;

/** The columns that older files lack, and that then read as zeros. */
export const LATER_COLUMNS = [
  "native_bytes",
  "native_blocks",
  "hides_callees",
  "start_up",
  "line_group",
  "function_group",
];

export type TableName = keyof typeof TABLES;
export type TableOf<Name extends TableName> = Table<keyof (typeof TABLES)[Name] & string>;

export const TOTALS = [
  "allocations",
  "frees",
  "bytes",
  "peak_bytes",
  "unfreed_blocks",
  "unfreed_bytes",
  "temporary",
  "unmatched_frees",
] as const;

export const RSS_FIELDS = [
  "total_bytes",
  "live_heap_bytes",
  "retained_bytes",
  "anonymous_bytes",
  "file_bytes",
  "tracer_bytes",
  // In .NET, parts of the anonymous memory. One that is unknown stays in the rest of that.
  "gc_heap_bytes",
  "jit_code_bytes",
  "loader_heap_bytes",
] as const;
export type RssSplit = Record<(typeof RSS_FIELDS)[number], number>;

/** In the order of the values of `Process.owners`. */
export const OWNERS = ["application", "native_libraries", "runtime", "unknown"] as const;

export interface Notice {
  code: string;
  text: string;
}

export interface Thread {
  tid: number;
  name: string;
  size_counts: Column;
  size_bytes: Column;
}

export type HeapSample = TableOf<"heap_sample"> & { time_ns: number; heap_bytes: number };

export interface HolderRow {
  /** An earlier row, or null for a root. */
  parent: number | null;
  kind: string;
  name: string;
  /** Its name, with what kind of step it is. */
  label: string;
  type: string;
  bytes: number;
  blocks: number;
  native_bytes: number;
  native_blocks: number;
  frame: number;
  stack: number;
}

export interface Holders {
  rows: HolderRow[];
  /** Null if they were not asked for, empty if they are known, and else why not. */
  unknown: string | null;
}

export interface SourceFile {
  /** Some of its lines, by their numbers. */
  lines: Map<number, string>;
  /** Why lines are missing, or may not be those that ran. */
  remark: string;
}

export interface Process {
  pid: number;
  parent: number | null;
  command: string[];
  start_ns: number;
  end_ns: number;
  peak_ns: number;
  ending: string;
  status: number;
  untraced: string;
  totals: Record<(typeof TOTALS)[number], number>;
  threads: Thread[];
  heap_sites: TableOf<"heap_sites">;
  leaks: TableOf<"leaks"> | null;
  leaks_unknown: string;
  /** The indirect part of `leaks`. Null where that is unknown. */
  held_leaks: TableOf<"held_leaks"> | null;
  is_partly_recorded: boolean;
  hidden_heaps: Notice[];
  call_sites: TableOf<"call_sites">;
  call_errors: Record<string, number>[];
  mapping_sites: TableOf<"mapping_sites">;
  bad_frees: TableOf<"bad_frees">;
  open_descriptors: TableOf<"open_descriptors">;
  managed_sites: TableOf<"managed_sites">;
  timeline: TableOf<"timeline">;
  heap_samples: HeapSample[];
  marks: { time_ns: number; heap_bytes: number; label: string }[];
  snapshots_ns: Column;
  spreads: TableOf<"spreads">;
  resizes: TableOf<"resizes">;
  holders: Holders;
  gc_holders: Holders;
  gc_types: Holders;
  thread_stacks: TableOf<"thread_stacks">;
  rss: RssSplit | null;
  peak_rss_bytes: number | null;
  /** What explains its resident memory, if one thing does. */
  diagnosis: string;
  is_dotnet: boolean;
  /** In .NET and Python, for each row of `heap_sites`: whose it is, */
  owners: Column | null;
  /** and the owner that splits the sites of one line. */
  group_owners: Column | null;
  /** 1 for each row of `resizes` whose line grows its blocks in small steps. */
  small_steps: Column;
}

export interface Profile {
  /** The name of the file, if it was dropped on the page. */
  file: string;
  start_unix_ms: number;
  host: string;
  complete: boolean;
  snapshot: boolean;
  sample_bytes: number;
  lost_events: number;
  notices: Notice[];
  strings: string[];
  frames: TableOf<"frames">;
  nodes: TableOf<"nodes">;
  processes: Process[];
  /** For each frame. The innermost frame with the highest claim names its stack. */
  roles: TableOf<"roles">;
  /** For each of `strings`, how a label shows it, */
  short_names: string[];
  /** and the name under which a diff matches it. */
  matching_names: string[];
  /** By path. Null unless the page was written with `--source`. */
  sources: Map<string, SourceFile> | null;
}

/** The nanoseconds from the start of tracing to the last thing in the profile. */
export function lengthOf({ processes }: Profile): number {
  return processes.reduce((latest, { end_ns }) => Math.max(latest, end_ns), 0);
}
