import { cached } from "./cached";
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
  const start = frames.findIndex((frame) => model.code.frames[frame].startUp);
  const own = claimsOf(model, frames).findLastIndex(
    (claim, at) => claim > 0 && !model.code.frames[frames[at]].plumbing && (start < 0 || at < start),
  );
  return own < 0 ? 0 : frames.length - 1 - own;
}

/** The index of the frame to name a stack by: the innermost with the best claim, but for those that an allocator hides. */
export function leadOf(model: Model, frames: number[]): number {
  const first = Math.max(
    0,
    frames.findLastIndex((frame) => model.code.frames[frame].hidesCallees),
  );
  const claims = claimsOf(model, frames).slice(first);
  return first + claims.indexOf(claims.reduce((a, b) => Math.max(a, b)));
}

/** A claim that no frame has, so that none can take over. */
const UNBEATEN = 255;
const leadsByModel = new WeakMap<Model, Int32Array>();

/** For each node, the frame that `leadOf` picks from its stack. */
export function leadFrames(model: Model): Int32Array {
  return cached(leadsByModel, model, () => findLeads(model));
}

function findLeads({ code, tree }: Model): Int32Array {
  const claims = Uint8Array.from(code.frames, (frame) => frame.claim);
  const bars = Uint8Array.from(code.frames, (frame) => (frame.hidesCallees ? UNBEATEN : 0));
  const leads = new Int32Array(tree.frame.length);
  const best = new Uint8Array(tree.frame.length);
  for (let node = 1; node < leads.length; node++) {
    const parent = tree.parent[node];
    const frame = tree.frame[node];
    const claim = parent === 0 ? code.frames[frame].outermostClaim : claims[frame];
    leads[node] = claim >= best[parent] ? frame : leads[parent];
    best[node] = Math.max(claim, best[parent]) | bars[frame];
  }
  return leads;
}
