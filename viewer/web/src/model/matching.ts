// How a diff matches code that has no name, by the rule of viewer/diff/matching.cpp.
import type { Profile } from "../profile/schema";

/** Whether a name is "module+0xoffset" or "0xaddress". */
export function isUnnamed(name: string): boolean {
  return /(^|\+)0x([0-9a-f]+|…)$/.test(name);
}

const withoutOffset = (name: string) => name.slice(0, name.lastIndexOf("0x"));

function unnamedByModule({ frames, strings }: Profile): Map<string, Set<string>> {
  const modules = new Map<string, Set<string>>();
  for (const name of Array.from(frames.function, (id) => strings[id]).filter(isUnnamed)) {
    const module = withoutOffset(name);
    modules.set(module, (modules.get(module) ?? new Set<string>()).add(name));
  }
  modules.delete("");
  return modules;
}

/** The name under which a function is matched. Offsets hold only within one build, and two builds share few. */
export function matchingNames(older: Profile, newer: Profile): (name: string) => string {
  const newModules = unnamedByModule(newer);
  const sameBuild = new Set<string>();
  for (const [module, offsets] of unnamedByModule(older)) {
    const newOffsets = newModules.get(module) ?? new Set();
    const shared = [...offsets].filter((offset) => newOffsets.has(offset)).length;
    if (shared * 10 >= Math.min(offsets.size, newOffsets.size) * 9) sameBuild.add(module);
  }
  return (name) => (isUnnamed(name) && !sameBuild.has(withoutOffset(name)) ? `${withoutOffset(name)}0x…` : name);
}
