import type { Model } from "./model";
import type { Tree } from "./tree";

/** The frames of a stack, innermost first. */
export function framesOf(tree: Tree, innermost: number): number[] {
  const frames = [];
  for (let node = innermost; node !== 0; node = tree.parent[node]) frames.push(tree.frame[node]);
  return frames;
}

function claimsOf({ code }: Model, frames: number[]): number[] {
  return frames.map((frame, at) => code.frames[frame][at === frames.length - 1 ? "outermostClaim" : "claim"]);
}

/** How many of the outermost frames only start the program or the thread. None, if that would be all. */
export function startUpFrames(model: Model, frames: number[]): number {
  const own = claimsOf(model, frames).findLastIndex(
    (claim, at) => claim > 0 && !model.code.frames[frames[at]].plumbing,
  );
  return own < 0 ? 0 : frames.length - 1 - own;
}

/** The index of the frame to name a stack by: the innermost with the best claim. */
export function leadOf(model: Model, frames: number[]): number {
  const claims = claimsOf(model, frames);
  return claims.indexOf(claims.reduce((a, b) => Math.max(a, b)));
}

/** For each node, the frame that `leadOf` picks from its stack. */
export function leadFrames({ code, tree }: Model): Int32Array {
  const claims = Uint8Array.from(code.frames, (frame) => frame.claim);
  const leads = new Int32Array(tree.frame.length);
  const best = new Uint8Array(tree.frame.length);
  for (let node = 1; node < leads.length; node++) {
    const parent = tree.parent[node];
    const claim = parent === 0 ? code.frames[tree.frame[node]].outermostClaim : claims[tree.frame[node]];
    leads[node] = claim >= best[parent] ? tree.frame[node] : leads[parent];
    best[node] = Math.max(claim, best[parent]);
  }
  return leads;
}
