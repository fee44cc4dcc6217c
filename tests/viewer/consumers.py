"""The programs that exports are made for. Those that Debian lacks are installed in the build folder."""
import json
import shutil

import pytest

from support.locks import exclusive
from support.product import BUILD, execute

TOOLS = BUILD / "test-tools"


def output_of(command, **options):
    result = execute(command, timeout=600, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def required(program, purpose):
    return shutil.which(program) or pytest.skip(f"needs {program} on PATH, {purpose}")


def pprof(*arguments):
    return output_of([required("go", "for go tool pprof"), "tool", "pprof", *arguments])


def duckdb(query):
    """The rows of the result."""
    program = shutil.which("duckdb") or TOOLS / "duckdb/bin/duckdb"
    with exclusive("duckdb"):
        if not shutil.which(program):
            output_of([required("micromamba", "or duckdb itself"), "create", "-y", "-q", "-p", TOOLS / "duckdb",
                       "-c", "conda-forge", "duckdb-cli"])
    return json.loads(output_of([program, "-json", "-c", query]))


def speedscope_schema():
    schema = TOOLS / "node_modules/speedscope/dist/release/file-format-schema.json"
    with exclusive("speedscope"):
        if not schema.exists():
            output_of([required("npm", "to fetch speedscope"), "install", "--prefix", TOOLS, "--ignore-scripts",
                       "--no-audit", "--no-fund", "speedscope@1.25.0"])
    return json.loads(schema.read_text())
