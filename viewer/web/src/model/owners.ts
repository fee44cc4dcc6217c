// Whose native memory it is in a .NET process, by the rules of viewer/query/owners.cpp.
import type { Code } from "./code";
import type { Model } from "./model";

export const OWNERS = ["The application", "Native libraries", "The .NET runtime", "Unknown: a caller has no name"];
const [APPLICATION, NATIVE_LIBRARY, RUNTIME, UNKNOWN] = OWNERS.keys();

/** Neutral code, such as libc, allocates for whoever called it. */
type Role = "neutral" | "machine" | "framework" | "own method" | "nameless" | "library" | "executable";

// A node's state is its owner, and these.
const OWNER = 3;
const IN_MACHINE = 4;
const UNDER_APPLICATION = 8;
const UNDER_MACHINE = 16;
const UNDER_NAMELESS = 32;

function roleOf(code: Code, func: number): Role {
  const { managed, origin, module, unnamed } = code.funcs[func];
  const { name } = code.modules[module];
  if (managed) return origin === "runtime" ? "framework" : "own method";
  if (unnamed && name === "") return "nameless";
  if (/^lib(coreclr|clr|hostfxr|hostpolicy)/.test(name)) return "machine";
  if (origin === "runtime" || name === "" || name.startsWith("libSystem.Native.")) return "neutral";
  return origin === "library" ? "library" : "executable";
}

function step(state: number, role: Role): number {
  if (role === "machine") return (state & ~OWNER) | RUNTIME | IN_MACHINE | UNDER_MACHINE;
  if (role === "framework" || role === "own method" || role === "nameless") {
    const under =
      (state & ~OWNER & ~IN_MACHINE) |
      { framework: 0, "own method": UNDER_APPLICATION, nameless: UNDER_NAMELESS }[role];
    return under | (under & UNDER_APPLICATION ? APPLICATION : under & UNDER_NAMELESS ? UNKNOWN : RUNTIME);
  }
  if (role === "neutral" || state & IN_MACHINE) return state;
  return (state & ~OWNER) | (role === "library" ? NATIVE_LIBRARY : APPLICATION);
}

/** Each owner's part of the heap sites' weights, or null if the runtime is in none of their stacks. */
export function splitByOwner({ code, tree, functionOf, sites }: Model, weights: Float64Array): number[] | null {
  const roles = code.funcs.map((_, func) => roleOf(code, func));
  if (!roles.includes("machine")) return null;
  const states = new Uint8Array(tree.frame.length).fill(RUNTIME);
  for (let node = 1; node < states.length; node++) {
    states[node] = step(states[tree.parent[node]], roles[functionOf[tree.frame[node]]]);
  }
  const parts = OWNERS.map(() => 0);
  let seen = 0;
  sites.heap_sites.node.forEach((node, site) => {
    parts[states[node] & OWNER] += weights[site];
    if (weights[site] > 0) seen |= states[node];
  });
  return seen & UNDER_MACHINE ? parts : null;
}
