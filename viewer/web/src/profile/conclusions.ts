// What tracelens has worked out about a profile. The page has no such rules of its own: a file that lacks a conclusion
// gets a plain stand-in.
import { damaged, type Fields } from "./fields";
import { OWNERS, type Process, type Profile, type TableOf } from "./schema";

const RUNTIME_ORIGIN = 2;

/** Any frame outside the runtime can name its stack. */
function plainRoles({ rows, origin }: TableOf<"frames">): Profile["roles"] {
  const plumbing = Uint8Array.from(origin, (value) => +(value === RUNTIME_ORIGIN));
  const claim = plumbing.map((value) => 1 - value);
  const none = new Uint8Array(rows);
  return { rows, claim, outermost_claim: claim, plumbing, wrapper: none, marker: none, unnamed: none };
}

function renamed(table: Fields, strings: string[]): string[] {
  const [ids, texts] = [table.column("string", strings.length), table.texts("text")];
  if (ids.length !== texts.length) damaged(table.path, "has columns of different lengths");
  const names = [...strings];
  for (const [row, text] of texts.entries()) names[ids[row]] = text;
  return names;
}

export function readNames(conclusions: Fields, strings: string[], frames: TableOf<"frames">) {
  const roles = conclusions.has("roles") ? conclusions.table("roles", {}) : plainRoles(frames);
  if (roles.rows !== frames.rows) damaged("conclusions.roles", "is not as long as frames");
  return {
    roles,
    short_names: renamed(conclusions.child("short_names"), strings),
    matching_names: renamed(conclusions.child("matching_names"), strings),
  };
}

export function addConclusions(conclusions: Fields, processes: Process[]): void {
  const [diagnoses, owners] = [conclusions.texts("diagnoses"), conclusions.children("owners")];
  for (const [index, process] of processes.entries()) {
    process.diagnosis = diagnoses[index] ?? "";
    if (!owners[index]?.has("owner")) continue;
    process.owners = owners[index].column("owner", OWNERS.length);
    if (process.owners.length !== process.heap_sites.rows) damaged(owners[index].path, "is not as long as heap_sites");
  }
}
