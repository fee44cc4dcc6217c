import { damaged, type Fields, type Limits } from "./fields";
import type { HolderRow, Holders } from "./schema";

const DEEPEST = 64;

/** `name` is `holders` or `gc_holders`. */
export function readHolders(process: Fields, name: string, limits: Limits): Holders {
  if (!process.has(`${name}_unknown`)) return { rows: [], unknown: null };
  const fields = process.child(name);
  const table = fields.asTable("holders", limits);
  const [kinds, names, types] = ["kind", "name", "type"].map((column) => fields.textColumn(column, table.rows));
  const parents = fields.parentColumn("parent", table.rows);
  const depths: number[] = [];
  const rows = parents.map((parent, row): HolderRow => {
    depths[row] = parent === null ? 1 : depths[parent] + 1;
    if (depths[row] > DEEPEST) damaged(fields.path, "is too deep");
    return {
      parent,
      kind: kinds[row],
      name: names[row],
      label: names[row],
      type: types[row],
      frame: table.frame[row],
      stack: table.stack[row],
      bytes: table.bytes[row],
      blocks: table.blocks[row],
      native_bytes: table.native_bytes[row],
      native_blocks: table.native_blocks[row],
    };
  });
  return { rows, unknown: process.text(`${name}_unknown`) };
}

/** The live objects by type, as a tree that has only roots. */
export function readGcTypes(process: Fields, { unknown }: Holders): Holders {
  const fields = process.child("gc_types");
  const { rows, objects, bytes } = fields.asTable("gc_types", {});
  const blank = { parent: null, kind: "objects", type: "", frame: 0, stack: 0, native_bytes: 0, native_blocks: 0 };
  return {
    rows: fields
      .textColumn("name", rows)
      .map((name, row) => ({ ...blank, name, label: name, bytes: bytes[row], blocks: objects[row] })),
    unknown: rows > 0 ? "" : unknown,
  };
}
