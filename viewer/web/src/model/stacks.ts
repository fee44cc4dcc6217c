import type { Func } from "./code";
import type { Model } from "./model";
import type { Tree } from "./tree";

/** The frames of a stack, innermost first. */
export function framesOf(tree: Tree, innermost: number): number[] {
  const frames = [];
  for (let node = innermost; node !== 0; node = tree.parent[node]) frames.push(tree.frame[node]);
  return frames;
}

/** A site is named after the innermost frame of the highest rank: the user's own, if there is one. */
function rank(func: Func): number {
  if (func.wrapper || func.marker || /^_?start$/.test(func.name)) return 0;
  return { application: 3, library: 2, runtime: 1 }[func.origin];
}

/** The index of the frame to name a stack by. */
export function leadOf({ code }: Model, frames: number[]): number {
  const ranks = frames.map((frame) => rank(code.funcOf(frame)));
  return ranks.indexOf(ranks.reduce((a, b) => Math.max(a, b), 0));
}

/** For each node, the function that `leadOf` picks from its stack. */
export function leadFunctions({ code, tree, functionOf }: Model): Int32Array {
  const ranks = Uint8Array.from(code.funcs, rank);
  const leads = new Int32Array(tree.frame.length);
  for (let node = 1; node < leads.length; node++) {
    const own = functionOf[tree.frame[node]];
    const outer = leads[tree.parent[node]];
    leads[node] = ranks[own] >= ranks[outer] ? own : outer;
  }
  return leads;
}
