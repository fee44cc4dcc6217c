import type { Process } from "../profile/schema";

/** A process, or one of its threads, at its place in the tree. */
export interface Member {
  process: number;
  thread: number | null;
  depth: number;
}

/** Each process, then its threads where it has several, then its children. */
export function processTree(processes: Process[]): Member[] {
  const children = processes.map((): number[] => []);
  const roots: number[] = [];
  for (const [index, { parent }] of processes.entries()) (parent === null ? roots : children[parent]).push(index);

  const members: Member[] = [];
  const pending = roots.reverse().map((process) => ({ process, depth: 0 }));
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { process, depth } = next;
    members.push({ process, thread: null, depth });
    const { threads } = processes[process];
    if (threads.length > 1) for (const thread of threads.keys()) members.push({ process, thread, depth: depth + 1 });
    for (const child of children[process].reverse()) pending.push({ process: child, depth: depth + 1 });
  }
  return members;
}
