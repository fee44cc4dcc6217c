// What tracelens has worked out about a profile. The page has no such rules of its own: a file that lacks a conclusion
// gets a plain stand-in.
import { damaged, type Fields } from "./fields";
import { OWNERS, type Process, type Profile, type SourceFile, type TableOf } from "./schema";

const RUNTIME_ORIGIN = 2;

/** Any frame outside the runtime can name its stack. */
function plainRoles({ rows, origin }: TableOf<"frames">): Profile["roles"] {
  const plumbing = Uint8Array.from(origin, (value) => +(value === RUNTIME_ORIGIN));
  const claim = plumbing.map((value) => 1 - value);
  const none = new Uint8Array(rows);
  const unknown = { wrapper: none, marker: none, unnamed: none, hides_callees: none, start_up: none };
  return { rows, claim, outermost_claim: claim, plumbing, ...unknown, line_group: none, function_group: none };
}

function renamed(table: Fields, strings: string[]): string[] {
  const [ids, texts] = [table.column("string", strings.length), table.texts("text")];
  if (ids.length !== texts.length) damaged(table.path, "has columns of different lengths");
  const names = [...strings];
  for (const [row, text] of texts.entries()) names[ids[row]] = text;
  return names;
}

function readSource(source: Fields): [string, SourceFile] {
  const numbers = source.column("line");
  const lines = new Map(source.textColumn("text", numbers.length).map((text, row) => [numbers[row], text]));
  return [source.text("file"), { lines, remark: source.text("remark") }];
}

export function readNames(conclusions: Fields, strings: string[], frames: TableOf<"frames">) {
  const roles = conclusions.has("roles") ? conclusions.table("roles", { frames: frames.rows }) : plainRoles(frames);
  if (roles.rows !== frames.rows) damaged("conclusions.roles", "is not as long as frames");
  return {
    roles,
    short_names: renamed(conclusions.child("short_names"), strings),
    matching_names: renamed(conclusions.child("matching_names"), strings),
    sources: conclusions.flag("has_sources") ? new Map(conclusions.children("sources").map(readSource)) : null,
  };
}

/** Adds what only a page that tracelens wrote says of a process. */
function addPageConclusions(fields: Fields, process: Process): void {
  const owners = (name: string) => {
    const column = fields.has(name) ? fields.column(name, OWNERS.length) : null;
    return !column || column.length === process.heap_sites.rows
      ? column
      : damaged(fields.path, "is not as long as heap_sites");
  };
  process.is_dotnet = fields.flag("is_dotnet");
  process.owners = owners("owner");
  process.group_owners = owners("group_owner");
  process.small_steps = fields.column("small_steps");
  for (const [name, { rows }] of Object.entries({
    holder_labels: process.holders,
    gc_holder_labels: process.gc_holders,
  })) {
    const labels = fields.texts(name);
    for (const [at, row] of rows.entries()) row.label = labels[at] ?? row.name;
  }
}

export function addConclusions(conclusions: Fields, processes: Process[]): void {
  const [diagnoses, ofPage] = [conclusions.texts("diagnoses"), conclusions.children("processes")];
  for (const [index, process] of processes.entries()) {
    process.diagnosis = diagnoses[index] ?? "";
    if (ofPage[index]) addPageConclusions(ofPage[index], process);
  }
}
