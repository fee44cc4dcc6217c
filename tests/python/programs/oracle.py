"""How the scripts that are compared with tracemalloc run."""
import json
import os
import sys
import tracemalloc


def keep(build):
    """Exits with the result alive. With an argument, first prints what tracemalloc finds on the script's lines."""
    if sys.argv[1:]:
        tracemalloc.start()
    kept = build()
    if sys.argv[1:]:
        own = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, build.__code__.co_filename)])
        print(json.dumps({each.traceback[0].lineno: each.size for each in own.statistics("lineno")}), flush=True)
    os._exit(kept is None)
