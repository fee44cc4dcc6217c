"""Writes profiles from docs/profile-format.md alone, for the cases that no small program gives on demand."""
import json

from support.product import tracelens

APPLICATION, LIBRARY, RUNTIME = range(3)
FIGURES = {
    "heap_sites": ["count", "bytes", "peak_bytes", "unfreed_blocks", "unfreed_bytes", "temporary"],
    "call_sites": ["count", "total_ns", "longest_ns", "bytes"],
    "mapping_sites": ["count", "bytes", "anonymous_bytes", "file_bytes", "reserved_bytes"],
    "bad_frees": ["count", "first_address"],
    "open_descriptors": ["descriptor", "target"],
}


def frame(function, module="/opt/app", file="", line=0, origin=APPLICATION, managed=0, inferred=0):
    return dict(function=function, module=module, file=file, line=line, origin=origin, managed=managed,
                inferred=inferred)


def append(table, **row):
    for name, value in row.items():
        table.setdefault(name, []).append(value)
    return len(table[name]) - 1


class Builder:
    """Stacks go from the outermost frame in, and a name alone is a function of the application."""

    def __init__(self, **fields):
        self.data = dict(format="tracelens", version=1, host="web1", start_unix_ms=1798770905000, complete=True,
                         snapshot=False, sample_bytes=0, lost_events=0, warnings=[], strings=[""], frames={},
                         nodes={"parent_distance": [0], "frame": [0]}, processes=[]) | fields
        self.frame(frame("", module="", origin=LIBRARY))

    def string(self, text):
        if text not in self.data["strings"]:
            self.data["strings"].append(text)
        return self.data["strings"].index(text)

    def frame(self, fields):
        names = {key: self.string(fields[key]) for key in ("function", "module", "file")}
        return append(self.data["frames"], **fields | names, inlined_into=0)

    def stack(self, frames):
        node = 0
        for entry in frames:
            position = self.frame(frame(entry) if isinstance(entry, str) else entry)
            nodes = self.data["nodes"]
            node = append(nodes, parent_distance=len(nodes["frame"]) - node, frame=position)
        return node

    def process(self, pid=100, command=("./app",), **fields):
        totals = dict.fromkeys(["allocations", "frees", "unmatched_frees", *FIGURES["heap_sites"][1:]], 0)
        self.last = dict(pid=pid, parent_pid=1, parent=None, command=list(command), start_ns=0, end_ns=2 * 10**9,
                         peak_ns=10**9, ending="exited", status=0, totals=totals, leaks={},
                         threads=[{"tid": pid, "name": "main"}, {"tid": pid + 1, "name": "worker"}]) | fields
        self.data["processes"].append(self.last)
        return self

    def row(self, table, function, frames, thread=0, **figures):
        return append(self.last.setdefault(table, {}), function=self.string(function), stack=self.stack(frames),
                      thread=thread, **dict.fromkeys(FIGURES[table], 0) | figures)

    def allocate(self, frames, count, size, peak=0, unfreed=0, leaked=0, temporary=0, function="malloc", thread=0):
        """`peak`, `unfreed` and `leaked` count blocks."""
        figures = dict(bytes=count * size, peak_bytes=peak * size, unfreed_blocks=unfreed,
                       unfreed_bytes=unfreed * size, temporary=temporary)
        site = self.row("heap_sites", function, frames, thread, count=count, **figures)
        for name, amount in dict(figures, allocations=count, frees=count - unfreed).items():
            self.last["totals"][name] += amount
        if leaked:
            append(self.last["leaks"], site=site, blocks=leaked, bytes=leaked * size)
        return self

    def held(self, site, holders, blocks, size, table="held_leaks"):
        """Says of some leaked blocks of a site, counted from 0, which sites' lost blocks point to them."""
        self.last["tells_direct_leaks"] = True
        append(self.last.setdefault(table, {}), site=site, blocks=blocks, bytes=blocks * size, holders=holders)
        return self

    def leak(self, frames, size, count=1, **options):
        return self.allocate(frames, count, size, unfreed=count, leaked=count, **options)

    def call(self, frames, function, count, errors=None, **figures):
        self.row("call_sites", function, frames, count=count, errors=errors or {}, **figures)
        return self

    def save(self, path):
        path.write_text(json.dumps(self.data))
        return path


def small_service(**fields):
    builder = Builder(**fields).process()
    builder.allocate(["main", frame("load", file="/src/app.c", line=7)], 10, 100, peak=10, unfreed=1)
    builder.allocate(["main", "cache"], 5, 40, peak=2, unfreed=5, leaked=2, function="calloc", thread=1)
    builder.allocate(["main", "format"], 1000, 1, temporary=999)
    builder.allocate(["main", "copy"], 2, 4000)
    return builder.call(["main", "log"], "getpid", 3)


def text(*arguments, status=0):
    """What a command prints."""
    result = tracelens(*arguments)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def refusal(*arguments):
    """The one line with which a command fails."""
    result = tracelens(*arguments)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    assert result.stderr.startswith("tracelens: ") and result.stderr.count("\n") == 1, result.stderr
    return result.stderr
