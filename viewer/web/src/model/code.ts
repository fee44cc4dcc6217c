import type { Profile } from "../profile/schema";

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
  shortName: string;
  module: number;
  /** Set where functions in several source files have this name, as static ones may. */
  file: string;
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
  /** The innermost frame with the highest claim names its stack. */
  claim: number;
  outermostClaim: number;
  /** Every program has it: the runtime, the standard library, start-up code. */
  plumbing: boolean;
  /** An allocator's entry point: no frame that it calls can name the stack. */
  hidesCallees: boolean;
  /** It and all its callers only start the program or the thread. */
  startUp: boolean;
  /** The frames that stand for all with its line, and with its function. */
  groups?: { line: number; function: number };
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

const PYTHON_MODULE = "[python]";

/**
 * For each row of `frames`, its file if another translation unit or Python file of its module has a function of the same
 * name. Headers do not count: one function can have lines in several, through an #include in its body.
 */
function namesakeFiles({ frames, strings }: Profile): (row: number) => string {
  const keyOf = (row: number) => frames.function[row] * strings.length + frames.module[row];
  const firstFile = new Map<number, number>();
  const shared = new Set<number>();
  for (let row = 1; row < frames.rows; row++) {
    const isPython = strings[frames.module[row]] === PYTHON_MODULE;
    if (!isPython && !/\.(c|cc|cpp|cxx|m|mm)$/i.test(strings[frames.file[row]])) continue;
    const first = firstFile.get(keyOf(row));
    if (first === undefined) firstFile.set(keyOf(row), frames.file[row]);
    else if (first !== frames.file[row]) shared.add(keyOf(row));
  }
  return (row) => (shared.has(keyOf(row)) ? strings[frames.file[row]] : "");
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

  /** With `byName`, frames are equal when their functions have one matching name, so that they match across rebuilds. */
  constructor(private readonly byName: boolean) {
    this.marker("", "");
  }

  /** The frame that each of the profile's frames reads as. */
  add(profile: Profile): Int32Array {
    const { frames, strings, roles, short_names, matching_names } = profile;
    const fileOf = this.byName ? () => "" : namesakeFiles(profile);
    const ids = new Int32Array(frames.rows);
    for (let row = 1; row < frames.rows; row++) {
      const id = frames.function[row];
      const name = matching_names[id];
      const func = this.func(strings[frames.module[row]], {
        name,
        shortName: name === strings[id] ? short_names[id] : name,
        file: fileOf(row),
        origin: ORIGINS[frames.origin[row]],
        managed: !!frames.managed[row],
        wrapper: !!roles.wrapper[row],
        marker: !!roles.marker[row],
        unnamed: !!roles.unnamed[row],
      });
      const inlined = frames.inlined_into[row] !== 0;
      const inferred = frames.inferred[row] !== 0;
      ids[row] = this.frame({
        func,
        file: strings[frames.file[row]],
        line: frames.line[row],
        inlined,
        inferred,
        claim: roles.claim[row],
        outermostClaim: roles.outermost_claim[row],
        plumbing: !!roles.plumbing[row],
        hidesCallees: !!roles.hides_callees[row],
        startUp: !!roles.start_up[row],
      });
      // What merged frames are said to be must hold for all of them.
      const merged = this.frames[ids[row]];
      merged.inlined &&= inlined;
      merged.inferred &&= inferred;
      if (merged.line !== frames.line[row]) merged.line = 0;
    }
    for (let row = 1; row < frames.rows; row++) {
      if (roles.line_group[row] === 0) continue;
      this.frames[ids[row]].groups ??= { line: ids[roles.line_group[row]], function: ids[roles.function_group[row]] };
    }
    return ids;
  }

  marker(name: string, shortName: string): number {
    const traits = { origin: "runtime", managed: false, wrapper: false, marker: true, unnamed: false } as const;
    const func = this.func("", { name, shortName, file: "", ...traits });
    const place = { file: "", line: 0, inlined: false, inferred: false };
    return this.frame({
      func,
      ...place,
      claim: 0,
      outermostClaim: 0,
      plumbing: true,
      hidesCallees: false,
      startUp: false,
    });
  }

  funcOf(frame: number): Func {
    return this.funcs[this.frames[frame].func];
  }

  private frame(frame: Frame): number {
    const { func, line, inferred, file } = frame;
    return this.frameTable.id(this.byName ? `${func}` : `${func} ${line} ${inferred} ${file}`, () => frame);
  }

  private func(path: string, func: Omit<Func, "module">): number {
    const { name, file, origin, managed } = func;
    const module = this.moduleTable.id(path, () => ({ path, name: baseName(path), origin, managed }));
    // All Python code has one module, whose first frame may be the interpreter's own.
    if (managed && !this.modules[module].managed) Object.assign(this.modules[module], { origin, managed });
    const key = this.byName ? name : `${this.modules[module].name}/${name} ${file}`;
    return this.funcTable.id(key, () => ({ ...func, module }));
  }
}
