import type { Profile } from "../profile/schema";

import { isUnnamed } from "./matching";

export const ORIGINS = ["application", "library", "runtime"] as const;
export type Origin = (typeof ORIGINS)[number];

export interface Module {
  path: string;
  name: string;
  origin: Origin;
  managed: boolean;
}

export interface Func {
  name: string;
  module: number;
  origin: Origin;
  managed: boolean;
  /** Only passes a request for memory on, as `operator new` and the standard containers do. */
  wrapper: boolean;
  /** Stands for no code: the traced function at the end of a call's stack, a managed type, a cut. */
  marker: boolean;
  /** Known only by its address. */
  unnamed: boolean;
}

export interface Frame {
  func: number;
  file: string;
  line: number;
  inlined: boolean;
  inferred: boolean;
}

const CPP_WRAPPER = /^(operator new|std::|__gnu_cxx::)/;
/** An application may use these names too, so they count only in a frame of the runtime. */
const RUST_WRAPPER = /^((<[^:]*)?\b(std|core|alloc|hashbrown)::|__rust_|__rdl_)/;

/** A name without template arguments or parameters, which in C++ are most of its length. */
export function shortName(name: string): string {
  if (!/[<(]/.test(name)) return name;
  let short = "";
  let depth = 0;
  for (const [token] of name.matchAll(
    /operator ?(?:\(\)|<=>|<<=?|>>=?|->|[<>]=?)|\(anonymous namespace\)|->|\w+|./gs,
  )) {
    const opens = token === "<" || token === "(";
    if (depth === 0 && opens && !/[\w>)\]=*+\-`]$/.test(short)) short += token;
    else if (opens) short += depth++ === 0 && token === "<" ? "<…>" : "";
    else if (depth > 0) depth -= token === ">" || token === ")" ? 1 : 0;
    else short += token;
  }
  return depth === 0 ? short.replace(/ const$/, "") : name;
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

class Interned<Item> {
  readonly items: Item[] = [];
  private readonly ids = new Map<string, number>();

  id(key: string, make: () => Item): number {
    let id = this.ids.get(key);
    if (id === undefined) {
      id = this.items.push(make()) - 1;
      this.ids.set(key, id);
    }
    return id;
  }
}

/** The distinct modules, functions and frames of one or two profiles. Entry 0 of each is a blank. */
export class Code {
  private readonly moduleTable = new Interned<Module>();
  private readonly funcTable = new Interned<Func>();
  private readonly frameTable = new Interned<Frame>();
  readonly modules = this.moduleTable.items;
  readonly funcs = this.funcTable.items;
  readonly frames = this.frameTable.items;

  /** With `byName`, frames are equal when it gives their functions one name, so that they match across rebuilds. */
  constructor(private readonly byName?: (name: string) => string) {
    this.marker("");
  }

  /** The frame that each of the profile's frames reads as. */
  add({ frames, strings }: Profile): Int32Array {
    const ids = new Int32Array(frames.rows);
    for (let row = 1; row < frames.rows; row++) {
      const origin = ORIGINS[frames.origin[row]];
      const name = strings[frames.function[row]];
      const func = this.func(this.byName?.(name) ?? name, strings[frames.module[row]], origin, !!frames.managed[row]);
      const inlined = frames.inlined_into[row] !== 0;
      const inferred = frames.inferred[row] !== 0;
      ids[row] = this.frame({ func, file: strings[frames.file[row]], line: frames.line[row], inlined, inferred });
      // What merged frames are said to be must hold for all of them.
      const merged = this.frames[ids[row]];
      merged.inlined &&= inlined;
      merged.inferred &&= inferred;
      if (merged.line !== frames.line[row]) merged.line = 0;
    }
    return ids;
  }

  marker(name: string): number {
    const func = this.func(name, "", "runtime", false);
    this.funcs[func].marker = true;
    return this.frame({ func, file: "", line: 0, inlined: false, inferred: false });
  }

  funcOf(frame: number): Func {
    return this.funcs[this.frames[frame].func];
  }

  private frame(frame: Frame): number {
    const { func, line, inferred, file } = frame;
    return this.frameTable.id(this.byName ? `${func}` : `${func} ${line} ${inferred} ${file}`, () => frame);
  }

  private func(name: string, path: string, origin: Origin, managed: boolean): number {
    const module = this.moduleTable.id(path, () => ({ path, name: baseName(path), origin, managed }));
    return this.funcTable.id(this.byName ? name : `${this.modules[module].name}/${name}`, () => ({
      name,
      module,
      origin,
      managed,
      wrapper: CPP_WRAPPER.test(name) || (origin === "runtime" && RUST_WRAPPER.test(name)),
      marker: path === "" && name.startsWith("["),
      unnamed: isUnnamed(name),
    }));
  }
}
