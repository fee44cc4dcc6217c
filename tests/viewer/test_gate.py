"""`run --check` on a real program, against the tools whose suppressions it reads."""
import json
import os
import re
import signal
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.figures import eventually
from support.processes import children, started
from support.product import TRACELENS, execute, run, tracelens
from viewer.profiles import text

SOURCE = Path(__file__).parent / "programs/gate.cpp"


@pytest.fixture(scope="module")
def program():
    return compile_program(SOURCE)


@pytest.mark.parametrize("words, options, status", [
    ([], [], 0), (["death"], [], 0), (["cart"], [], 1), (["death", "cart"], [], 1), (["cart", "fail"], [], 3),
    (["cart"], ["--max-leaked", "1KB"], 0), ([], ["--sample", "1MB"], 2), (["fail"], ["--sample", "1MB"], 3),
])
def test_run_exits_as_the_program_or_else_as_check(tmp_path, program, words, options, status):
    result = run(tmp_path, [program, *words], "--check", "--junit", "leaks.xml", *options).result
    assert (result.returncode, result.stdout) == (status, "done\n"), result.stderr
    assert ("FAIL" in result.stderr) == ("cart" in words and not options)
    assert "<testcase" in (tmp_path / "leaks.xml").read_text()


@pytest.mark.parametrize("options, start", [(["--json"], "{"), (["--junit", "/dev/stdout"], "<?xml")])
def test_a_verdict_on_standard_output_follows_the_programs_output(tmp_path, program, options, start):
    result = run(tmp_path, [program, "cart"], "--check", *options).result
    assert result.returncode == 1, result.stderr
    assert result.stdout.startswith("done\n" + start)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_check_does_not_pass_if_a_signal_ends_the_programs_descendants(tmp_path, program, number):
    command = [TRACELENS, "run", "--check", "-o", "p.json", "--", program, "outlive"]
    with started(["env", "--default-signal", *command], cwd=tmp_path, process_group=0) as process:
        process.output.expect("orphaned")
        eventually(lambda: len(children(process.pid)) <= 1, "`run` to see the program's end")
        os.killpg(process.pid, number)
        assert process.wait(30) == 2


@pytest.mark.parametrize("options", [["--max-leaked", "0"], ["--check", "--max-rss", "much"],
                                     ["--check", "--suppress", "missing"], ["--check", "--junit", "no/x.xml"]])
def test_a_bad_check_option_stops_run_before_the_program(tmp_path, program, options):
    result = run(tmp_path, [program], *options).result
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (125, "", 1)


@pytest.mark.parametrize("word, pattern", [("cart", "make_cart"), ("cart", "fill_cart"), ("cart", "nothing"),
                                           ("cycle", "make_cart"), ("cycle", "make_twin"),
                                           ("cart", "libstdc++"), ("cart", "malloc"), ("cart", "operator new"),
                                           ("every", "malloc"), ("every", "^void shop::lose_array<long>"),
                                           ("cart", "^void shop::fill_cart")])
def test_a_suppression_leaves_what_it_leaves_under_leak_sanitizer(tmp_path, program, word, pattern):
    rules = tmp_path / "rules"
    rules.write_text(f"leak:{pattern}\n")
    sanitized = compile_program(SOURCE, "-fsanitize=leak", "-fno-omit-frame-pointer")
    oracle = execute([sanitized, word], env={"LSAN_OPTIONS": f"suppressions={rules}:use_stacks=0:use_registers=0"})
    expected = sum(map(int, re.findall(r"leak of (\d+) byte", oracle.stderr)))
    result = tracelens("check", run(tmp_path, [program, word]).profile, "--suppress", rules, "--json")
    assert json.loads(result.stdout)["processes"][0]["limits"][0]["amount"] == expected
    assert (result.returncode != 0) == (oracle.returncode != 0)


def valgrinds_rules(command):
    oracle = execute(["valgrind", "-q", "--leak-check=full", "--show-leak-kinds=definite,indirect",
                      "--gen-suppressions=all", *command])
    return re.sub("^==.*", "", oracle.stderr, flags=re.MULTILINE)


def check_that_all_match(folder, command, rules, least):
    (folder / "rules").write_text(rules)
    answer = json.loads(text("check", run(folder, command).profile, "--suppress", folder / "rules", "--json"))
    assert len(answer["suppressions"]) >= least
    assert [rule["place"] for rule in answer["suppressions"] if not rule["matched"]] == []


def test_each_rule_that_valgrind_generates_matches(tmp_path, program):
    command = [program, "cart", "every"]
    check_that_all_match(tmp_path, command, valgrinds_rules(command), 9)


@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]])
def test_valgrinds_rules_for_rust_match(tmp_path, mangling):
    (tmp_path / "lose.rs").write_text("""
        #[inline(never)] fn lose<T: Default + Clone>() { std::mem::forget(vec![T::default(); 100]) }
        fn main() { lose::<u64>(); lose::<String>(); println!("done") }""")
    assert execute(["rustc", *mangling, "lose.rs"], cwd=tmp_path).returncode == 0
    command = [tmp_path / "lose"]
    rules = valgrinds_rules(command)
    check_that_all_match(tmp_path, command, rules, 2)
    by_hand = "{\nany build\nMemcheck:Leak\n...\nfun:_ZN4lose4lose17h*\n}\n"
    check_that_all_match(tmp_path, command, by_hand, 1)


@pytest.mark.parametrize("verb, given, seen", [("test", None, "60000"), ("test", "5", "5"), ("run", None, "")])
def test_the_host_of_dotnet_test_gets_time_for_its_scan(tmp_path, verb, given, seen):
    launcher = tmp_path / "dotnet"
    launcher.write_text('#!/bin/sh\necho "$VSTEST_TESTHOST_SHUTDOWN_TIMEOUT"\n')
    launcher.chmod(0o755)
    env = {"VSTEST_TESTHOST_SHUTDOWN_TIMEOUT": given} if given else {}
    assert run(tmp_path, [launcher, verb], env=env).result.stdout == seen + "\n"


def test_a_cache_that_is_destroyed_at_exit_is_not_fragmentation(tmp_path, program):
    [process] = run(tmp_path, [program, "cache"]).report()["processes"]
    assert process["rss"]["retained_bytes"] > 20 << 20
    assert not process["rss"]["retention"]
