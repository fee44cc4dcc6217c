import type { Code } from "./code";
import type { Model } from "./model";
import type { Tree } from "./tree";

/** The frames of a stack, innermost first. */
export function framesOf(tree: Tree, innermost: number): number[] {
  const frames = [];
  for (let node = innermost; node !== 0; node = tree.parent[node]) frames.push(tree.frame[node]);
  return frames;
}

/** How likely a frame is to be the user's own, as viewer/query/lead.cpp has it. */
enum Claim {
  None,
  Runtime,
  /** Such as xmalloc, through which all of a program allocates. */
  Allocator,
  Unnamed,
  Named,
  HasSource,
  OwnMethod,
}

function claimOf(code: Code, frame: number): Claim {
  const { file } = code.frames[frame];
  const func = code.funcOf(frame);
  if (func.marker || func.wrapper) return Claim.None;
  if (func.origin === "runtime" || func.name === "_start") return Claim.Runtime;
  if (func.unnamed) return Claim.Unnamed;
  if (func.managed && func.origin === "application") return Claim.OwnMethod;
  if (file !== "" && !file.startsWith("/usr/include/")) return Claim.HasSource;
  return /[Mm]alloc|[Cc]alloc|[Rr]ealloc|strdup/.test(func.name) ? Claim.Allocator : Claim.Named;
}

/** The outermost frame of a program with no symbols is `_start` all the same. */
function outermost(claim: Claim): Claim {
  return claim === Claim.Unnamed ? Claim.None : claim;
}

function claimsOf({ code }: Model, frames: number[]): Claim[] {
  const claims = frames.map((frame) => claimOf(code, frame));
  claims.push(outermost(claims.pop() as Claim));
  return claims;
}

/** How many of the outermost frames only start the program or the thread. None, if that would be all. */
export function startUpFrames(model: Model, frames: number[]): number {
  return Math.max(
    0,
    claimsOf(model, frames)
      .reverse()
      .findIndex((claim) => claim > Claim.Runtime),
  );
}

/** The index of the frame to name a stack by: the innermost with the best claim. */
export function leadOf(model: Model, frames: number[]): number {
  const claims = claimsOf(model, frames);
  return claims.indexOf(claims.reduce((a, b) => Math.max(a, b)));
}

/** For each node, the frame that `leadOf` picks from its stack. */
export function leadFrames({ code, tree }: Model): Int32Array {
  const claims = Uint8Array.from(code.frames, (_, frame) => claimOf(code, frame));
  const leads = new Int32Array(tree.frame.length);
  const best = new Uint8Array(tree.frame.length);
  for (let node = 1; node < leads.length; node++) {
    const parent = tree.parent[node];
    const claim = parent === 0 ? outermost(claims[tree.frame[node]]) : claims[tree.frame[node]];
    leads[node] = claim >= best[parent] ? tree.frame[node] : leads[parent];
    best[node] = Math.max(claim, best[parent]);
  }
  return leads;
}
