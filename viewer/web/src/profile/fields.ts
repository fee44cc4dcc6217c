import type { TakenColumn } from "./columns";
import { type Column, type Domain, LATER_COLUMNS, TABLES, type TableName, type TableOf } from "./schema";

/** A file that cannot be shown. The message names the cause and the fix. */
export class ProfileError extends Error {}

export type Limits = Partial<Record<Domain, number>>;

export function damaged(path: string, fault: string): never {
  throw new ProfileError(`The profile is damaged: ${path} ${fault}. Record it again.`);
}

/** Typed access to one JSON object. A field that is left out reads as zero or empty; a wrong one is an error. */
export class Fields {
  private readonly object: Record<string, unknown>;

  constructor(
    value: unknown,
    readonly path: string,
    private readonly columns: TakenColumn[],
  ) {
    if (typeof value !== "object" || value === null || Array.isArray(value)) damaged(path, "is not an object");
    this.object = value as Record<string, unknown>;
  }

  has(name: string): boolean {
    return this.object[name] != null;
  }

  names(): string[] {
    return Object.keys(this.object);
  }

  number(name: string): number {
    return this.typed(name, 0);
  }

  flag(name: string): boolean {
    return this.typed(name, false);
  }

  text(name: string): string {
    return this.typed(name, "");
  }

  numbers<Name extends string>(names: readonly Name[]): Record<Name, number> {
    return Object.fromEntries(names.map((name) => [name, this.number(name)])) as Record<Name, number>;
  }

  texts(name: string): string[] {
    const list = this.list(name);
    if (list.some((item) => typeof item !== "string")) damaged(this.pathTo(name), "is not a list of strings");
    return list as string[];
  }

  child(name: string): Fields {
    return new Fields(this.object[name] ?? {}, this.pathTo(name), this.columns);
  }

  children(name: string): Fields[] {
    return this.list(name).map((item, index) => new Fields(item, `${this.pathTo(name)}[${index}]`, this.columns));
  }

  column(name: string, limit = Number.POSITIVE_INFINITY): Column {
    const taken = this.taken(name);
    // It was read from digits alone, so it holds only counts.
    if (taken && taken.largest < limit) return taken.values;
    const values = this.list(name);
    const column = new Float64Array(values.length);
    for (let row = 0; row < values.length; row++) {
      const value = values[row] as number;
      if (!Number.isInteger(value) || value < 0) damaged(`${this.pathTo(name)}[${row}]`, "is not a count");
      if (value >= limit) damaged(`${this.pathTo(name)}[${row}]`, "is out of range");
      column[row] = value;
    }
    return column;
  }

  textColumn(name: string, rows: number): string[] {
    const texts = this.texts(name);
    return texts.length === rows ? texts : damaged(this.path, "has columns of different lengths");
  }

  /** Each is null or an earlier row. */
  parentColumn(name: string, rows: number): (number | null)[] {
    const parents = this.list(name) as (number | null)[];
    if (parents.length !== rows) damaged(this.path, "has columns of different lengths");
    const bad = parents.findIndex(
      (parent, row) => parent !== null && !(Number.isInteger(parent) && parent >= 0 && parent < row),
    );
    return bad < 0 ? parents : damaged(`${this.pathTo(name)}[${bad}]`, "is not an earlier row");
  }

  asTable<Name extends TableName>(name: Name, limits: Limits): TableOf<Name> {
    const columns = Object.entries(TABLES[name]).map(([column, domain]: [string, Domain]): [string, Column] => [
      column,
      this.column(column, limits[domain]),
    ]);
    const rows = columns[0][1].length;
    for (const entry of columns)
      if (LATER_COLUMNS.includes(entry[0]) && !this.has(entry[0])) entry[1] = new Uint8Array(rows);
    if (columns.some(([, column]) => column.length !== rows)) damaged(this.path, "has columns of different lengths");
    return { ...Object.fromEntries(columns), rows } as TableOf<Name>;
  }

  table<Name extends TableName>(name: Name, limits: Limits): TableOf<Name> {
    return this.child(name).asTable(name, limits);
  }

  private taken(name: string): TakenColumn | undefined {
    const index = (this.object[name] as { column?: unknown } | undefined)?.column;
    return typeof index === "number" ? this.columns[index] : undefined;
  }

  private list(name: string): unknown[] {
    const value = this.object[name] ?? [];
    const taken = this.taken(name);
    if (taken) return Array.from(taken.values);
    return Array.isArray(value) ? value : damaged(this.pathTo(name), "is not a list");
  }

  private typed<Value>(name: string, absent: Value): Value {
    const value = this.object[name] ?? absent;
    return typeof value === typeof absent ? (value as Value) : damaged(this.pathTo(name), `is not a ${typeof absent}`);
  }

  private pathTo(name: string): string {
    return this.path ? `${this.path}.${name}` : name;
  }
}
