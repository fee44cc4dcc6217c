"""Traces .NET programs, and finds things in their reports."""
from support.dotnet import dotnet, environment, program
from support.product import functions, run


def trace(folder, command, *options, env=None):
    traced = run(folder, command, *options, env={**environment(), **(env or {})})
    assert traced.result.returncode == 0, traced.result.stderr
    return traced


def scenarios(version, *names):
    """The command that runs these scenarios on a major version of .NET."""
    return [dotnet(version), program("Scenarios", version), *names]


def sites_under(process, method, *interposed):
    return [site for site in process["sites"]
            if method in functions(site) and site["function"].removesuffix("64") in interposed]


def leak(process, block_bytes):
    """The sites whose blocks all have this size."""
    return [site for site in process["sites"]
            if site.get("unfreed_blocks") and site["unfreed_bytes"] == block_bytes * site["unfreed_blocks"]]


def own_methods(site):
    return [frame["function"] for frame in site["stack"] if frame["module"] == "Scenarios"]


def has_chain(site, *outermost_first):
    names = iter(reversed(functions(site)))
    return all(name in names for name in outermost_first)
