import { takeColumns } from "./columns";
import { addConclusions, readNames } from "./conclusions";
import { damaged, Fields, type Limits, ProfileError } from "./fields";
import { readGcTypes, readHolders } from "./holders";
import { type Notice, type Process, type Profile, RSS_FIELDS, TOTALS } from "./schema";

const FORMAT_VERSION = 1;
const NOT_A_PROFILE = "This is not a tracelens profile. Record one with: tracelens run -- ./app";

/** Parses a profile and checks every index in it, so that no other code has to. */
export function readProfile(bytes: ArrayBuffer, file: string): Profile {
  const { text, columns } = takeColumns(new Uint8Array(bytes));
  const json = parse(text) as { format?: unknown } | null;
  if (json?.format !== "tracelens") throw new ProfileError(NOT_A_PROFILE);
  const top = new Fields(json, "", columns);
  const version = top.number("version");
  if (version > FORMAT_VERSION) {
    throw new ProfileError(
      `The profile has format version ${version}, and this page reads version ${FORMAT_VERSION}. ` +
        "Open it with a newer tracelens.",
    );
  }
  if (version !== FORMAT_VERSION) damaged("version", "is missing or wrong");

  const strings = top.texts("strings");
  const frames = top.table("frames", { strings: strings.length, origins: 3 });
  const nodes = top.table("nodes", { frames: frames.rows });
  if (nodes.rows === 0) damaged("nodes", "is empty");
  for (let row = 1; row < frames.rows; row++) {
    if (frames.inlined_into[row] >= row) damaged(`frames.inlined_into[${row}]`, "is not an earlier frame");
  }
  for (let row = 1; row < nodes.rows; row++) {
    const distance = nodes.parent_distance[row];
    if (distance < 1 || distance > row) damaged(`nodes.parent_distance[${row}]`, "is not an earlier node");
  }
  const limits = { strings: strings.length, nodes: nodes.rows, frames: frames.rows };
  const processes = top.children("processes").map((process, index) => readProcess(process, index, limits));
  addConclusions(top.child("conclusions"), processes);
  const notices = readNotices(top, "notices");
  // An older profile has only the texts.
  const uncoded = top.texts("warnings").filter((text) => !notices.some((notice) => notice.text === text));
  return {
    ...top.numbers(["start_unix_ms", "sample_bytes", "lost_events"]),
    file,
    host: top.text("host"),
    complete: top.flag("complete"),
    snapshot: top.flag("snapshot"),
    notices: [...notices, ...uncoded.map((text) => ({ code: "", text }))],
    strings,
    frames,
    nodes,
    processes,
    ...readNames(top.child("conclusions"), strings, frames),
  };
}

function readNotices(fields: Fields, name: string): Notice[] {
  return fields.children(name).map((notice) => ({ code: notice.text("code"), text: notice.text("text") }));
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    if (text.trim() === "") throw new ProfileError("The file is empty. Copy the profile again, or record a new one.");
    if (!/^\s*\{/.test(text)) throw new ProfileError(NOT_A_PROFILE);
    if (endsInsideObject(text)) throw new ProfileError("The file is cut off. Copy it again, or record a new profile.");
    if (/"format"\s*:\s*"tracelens"/.test(text)) damaged("its text", "is not valid JSON");
    throw new ProfileError(NOT_A_PROFILE);
  }
}

function endsInsideObject(text: string): boolean {
  let depth = 0;
  let quoted = false;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') quoted = !quoted;
    else if (quoted) at += char === "\\" ? 1 : 0;
    else if (char === "{") depth++;
    else if (char === "}" && --depth === 0) return false;
  }
  return true;
}

function readProcess(fields: Fields, index: number, shared: Limits): Process {
  const threads = fields.children("threads").map((thread) => ({
    tid: thread.number("tid"),
    name: thread.text("name"),
    size_counts: thread.column("size_counts"),
    size_bytes: thread.column("size_bytes"),
  }));
  const heapSites = fields.table("heap_sites", { ...shared, threads: threads.length });
  const limits = { ...shared, threads: threads.length, sites: heapSites.rows };
  const parent = fields.has("parent") ? fields.number("parent") : null;
  if (parent !== null && !(Number.isInteger(parent) && parent >= 0 && parent < index)) {
    damaged(`${fields.path}.parent`, "is not an earlier process");
  }
  const gcHolders = readHolders(fields, "gc_holders", limits);
  const marks = fields.table("marks", limits);
  return {
    ...fields.numbers(["pid", "start_ns", "end_ns", "peak_ns", "status"]),
    parent,
    command: fields.texts("command"),
    ending: fields.text("ending"),
    untraced: fields.text("untraced"),
    totals: fields.child("totals").numbers(TOTALS),
    threads,
    heap_sites: heapSites,
    leaks: fields.has("leaks") ? fields.table("leaks", limits) : null,
    leaks_unknown: fields.text("leaks_unknown"),
    held_leaks: fields.flag("tells_direct_leaks") ? fields.table("held_leaks", limits) : null,
    is_partly_recorded: fields.flag("is_partly_recorded"),
    hidden_heaps: readNotices(fields, "hidden_heaps"),
    call_sites: fields.table("call_sites", limits),
    call_errors: fields
      .child("call_sites")
      .children("errors")
      .map((errors) => errors.numbers(errors.names())),
    mapping_sites: fields.table("mapping_sites", limits),
    bad_frees: fields.table("bad_frees", limits),
    open_descriptors: fields.table("open_descriptors", limits),
    managed_sites: fields.table("managed_sites", limits),
    timeline: fields.table("timeline", limits),
    heap_samples: fields.children("heap_samples").map((sample) => ({
      ...sample.numbers(["time_ns", "heap_bytes"]),
      ...sample.asTable("heap_sample", limits),
    })),
    marks: fields
      .child("marks")
      .textColumn("label", marks.rows)
      .map((label, row) => ({ label, time_ns: marks.time_ns[row], heap_bytes: marks.heap_bytes[row] })),
    snapshots_ns: fields.column("snapshots_ns"),
    spreads: fields.table("spreads", limits),
    resizes: fields.table("resizes", limits),
    holders: readHolders(fields, "holders", limits),
    gc_holders: gcHolders,
    gc_types: readGcTypes(fields, gcHolders),
    thread_stacks: fields.table("thread_stacks", limits),
    rss: fields.has("rss") ? fields.child("rss").numbers(RSS_FIELDS) : null,
    peak_rss_bytes: fields.has("peak_rss_bytes") ? fields.number("peak_rss_bytes") : null,
    diagnosis: "",
    is_dotnet: false,
    owners: null,
    group_owners: null,
    small_steps: [],
  };
}
