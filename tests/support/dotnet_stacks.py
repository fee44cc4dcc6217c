"""Checks that the stacks in the profile of a .NET program are whole, and have names."""
import re
from collections import Counter

UNNAMED = re.compile(r"^0x|\.dll\+0x")
THREAD_START = re.compile(r"_start|_*clone|thread_start|_dl_start_user|"
                          r"(dotnet|csc|pwsh|Scenarios|ld-linux[^+]*|libc.so.6)\+0x")


def allocations_by_node(profile):
    """For each node: its name, whether it is managed, whether it is outermost, and the allocations at or below it.

    This reads the file, as a report of every site is huge.
    """
    distances, frames = profile["nodes"]["parent_distance"], profile["frames"]
    below = [0] * len(distances)
    for process in profile["processes"]:
        for stack, count in zip(process["heap_sites"]["stack"], process["heap_sites"]["count"]):
            below[stack] += count
    counts = Counter()
    for node in range(len(below) - 1, 0, -1):
        below[node - distances[node]] += below[node]
        counts[profile["nodes"]["frame"][node], distances[node] == node] += below[node]
    return [(profile["strings"][frames["function"][frame]], frames["managed"][frame], outermost, count)
            for (frame, outermost), count in counts.items()]


def check_stacks(nodes, fewest_frames=100_000):
    unnamed = sum(count for name, _, _, count in nodes if UNNAMED.search(name))
    named = sum(count for name, managed, _, count in nodes if managed and not UNNAMED.search(name))
    print(f"{named} managed frames with a name, {unnamed} without")
    assert named > fewest_frames and named / (named + unnamed) >= 0.999

    roots = Counter()
    for name, _, outermost, count in nodes:
        roots[name] += count * outermost
    broken = {name: count for name, count in roots.items() if count and not THREAD_START.match(name)}
    print(f"{sum(broken.values())} of {roots.total()} stacks stop short: {broken}")
    assert sum(broken.values()) <= 0.001 * roots.total()
