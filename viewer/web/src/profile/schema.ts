// The profile as docs/profile-format.md describes it, once checked.

export type Column = ArrayLike<number>;
export type Table<Name extends string> = Record<Name, Column> & { rows: number };

/** What a column may hold: any count, or an index into the named list. */
export type Domain = "number" | "strings" | "nodes" | "frames" | "threads" | "sites" | "origins";

const SITE_KEY = { function: "strings", stack: "nodes", thread: "threads" } as const;

function numbers<Name extends string>(...names: Name[]): Record<Name, "number"> {
  return Object.fromEntries(names.map((name) => [name, "number"])) as Record<Name, "number">;
}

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
  roles: numbers("claim", "outermost_claim", "plumbing", "wrapper", "marker", "unnamed"),
} as const satisfies Record<string, Record<string, Domain>>;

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
  rss: RssSplit | null;
  peak_rss_bytes: number | null;
  /** What explains its resident memory, if one thing does. */
  diagnosis: string;
  /** In .NET, for each row of `heap_sites`. */
  owners: Column | null;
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
}

/** The nanoseconds from the start of tracing to the last thing in the profile. */
export function lengthOf({ processes }: Profile): number {
  return processes.reduce((latest, { end_ns }) => Math.max(latest, end_ns), 0);
}
