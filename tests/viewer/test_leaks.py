"""Direct and indirect leaks in each view, and what a suppression or an owner takes out of `check`."""
import json
import re

import pytest

from support.product import functions, report, tracelens
from viewer.profiles import LIBRARY, RUNTIME, Builder, frame, refusal, small_service, text


@pytest.fixture
def path(tmp_path):
    return tmp_path / "profile.json"


def chain():
    """A registry holds an entry, which holds a value."""
    builder = Builder().process().leak(["main", "registry"], 1).leak(["main", "entry"], 20).leak(["main", "value"], 300)
    return builder.held(1, [0], 1, 20).held(2, [1], 1, 300)


def judged(builder, path, rules, *options):
    """The leaked bytes that `check` counts, and those that each rule takes."""
    path.with_name("rules").write_text(rules)
    result = tracelens("check", builder.save(path), "--json", "--suppress", path.with_name("rules"), *options)
    answer = json.loads(result.stdout)
    return answer["processes"][0]["limits"][0]["amount"], [rule["bytes"] for rule in answer["suppressions"]]


def test_every_view_leads_with_direct_leaks(path):
    chain().save(path)
    for output in (text("report", path, "--by", "leaked"), text("check", path, status=1)):
        assert re.findall(r"registry|entry|value", output) == ["registry", "value", "entry"]
        assert output.count("1 block leaked indirectly") == 2
    assert "1 B directly, which hold the other 320 B" in text("report", path)
    [process] = report(path, "--by", "leaked")["processes"]
    assert [(functions(site)[0], site["direct_leaked_bytes"]) for site in process["sites"]] == [
        ("registry", 1), ("value", 0), ("entry", 0)]
    assert (process["totals"]["direct_leaked_blocks"], process["totals"]["leaked_blocks"]) == (1, 3)
    assert text("export", path, "--format", "folded", "--by", "direct", "-o", "-") == "main;registry;malloc 1\n"
    rows = text("export", path, "--format", "rows", "-o", "-").splitlines()
    assert [json.loads(row)["direct_leaked_bytes"] for row in rows] == [1, 0, 0]


def test_an_older_profile_calls_no_leak_direct_or_indirect(path):
    small_service().save(path)
    assert "direct" not in text("report", path) + text("report", path, "--json") + text("check", path, status=1)
    assert "unknown" in text("report", path, "--by", "direct")
    assert "too old" in refusal("export", path, "--format", "folded", "--by", "direct", "-o", "-")


@pytest.mark.parametrize("rules, expected", [
    ("leak:registry\nleak:nothing", (0, [321, 0])), ("leak:entry", (1, [320])), ("leak:value", (21, [300])),
    ("leak:registry\nleak:value", (0, [21, 300])),
])
def test_a_suppression_covers_what_its_blocks_hold(path, rules, expected):
    assert judged(chain(), path, rules) == expected


def test_a_block_that_another_leak_holds_too_still_counts(path):
    builder = Builder().process().leak(["one"], 1).leak(["other"], 20).leak(["shared"], 300).held(2, [0, 1], 1, 300)
    assert judged(builder, path, "leak:one") == (320, [1])
    assert judged(builder, path, "leak:one\nleak:other")[0] == 0


def test_any_block_of_a_cycle_covers_all_of_it(path):
    builder = Builder().process().leak(["parent"], 1).leak(["child"], 20).leak(["name"], 300)
    builder.held(1, [0], 1, 20).held(2, [0], 1, 300).held(0, [0, 1], 1, 1, table="cycle_leaks")
    assert [judged(builder, path, f"leak:{name}")[0] for name in ("parent", "child", "name")] == [0, 0, 21]


def test_the_text_lists_the_patterns_that_matched_and_those_that_did_not(path):
    judged(chain(), path, "leak:registry\n\nleak:stale")
    output = text("check", path, "--suppress", path.with_name("rules"))
    assert re.search(r"321 B +3 blocks +leak:registry +\S*rules:1\n1 suppression matched nothing:\n"
                     r" +leak:stale +\S*rules:3\n", output)


def test_default_suppressions_apply_to_their_own_process_only(path):
    builder = Builder().process(1, suppressions="leak:known\n").leak(["known"], 8)
    assert "__lsan_default_suppressions" in text("check", builder.save(path))
    assert "pid 2" in text("check", builder.process(2).leak(["known"], 8).save(path), status=1)


def dotnet_service():
    host = [frame("main", "/dotnet/dotnet"), frame("coreclr_execute_assembly", "/dotnet/libcoreclr.so", origin=RUNTIME)]
    own = frame("Shop.Program.Main", "Shop", managed=1)
    builder = Builder().process().leak([*host, frame("ep_enable", "/dotnet/libcoreclr.so", origin=RUNTIME)], 1)
    builder.leak([*host, own, frame("SystemNative_Malloc", "/dotnet/libSystem.Native.so", origin=RUNTIME)], 20)
    return builder.leak([*host, own, frame("decode", "/lib/libjpeg.so", origin=LIBRARY)], 300)


@pytest.mark.parametrize("options, counted", [([], 320), (["--owner", "all"], 321), (["--owner", "runtime"], 1),
                                              (["--owner", "application,runtime"], 21)])
def test_the_runtimes_leaks_count_only_when_asked_for(path, options, counted):
    assert judged(dotnet_service(), path, "", *options)[0] == counted


def test_the_runtimes_leaks_are_listed_apart(path):
    dotnet_service().save(path)
    assert re.search(r"Leaked  2 sites.*Leaked by the .NET runtime itself  1 site.*ep_enable",
                     text("report", path, "--by", "leaked"), re.DOTALL)
    assert "1 B in 1 block leaked with the owner 'runtime'" in text("check", path, "--max-leaked", 320)
    assert "--owner" in refusal("check", path, "--owner", "app")


def test_a_pattern_for_the_runtime_leaves_the_code_that_runs_on_it(path):
    assert judged(dotnet_service(), path, "leak:libcoreclr", "--owner", "all") == (320, [1])
    assert judged(dotnet_service(), path, "leak:Shop.Program") == (0, [320])


def test_a_test_host_that_was_killed_is_not_taken_for_a_death_test(path):
    builder = dotnet_service()
    builder.last.update(pid=2, ending="killed", status=9, leaks=None)
    builder.process(1).data["processes"].reverse()
    assert "VSTEST_TESTHOST_SHUTDOWN_TIMEOUT" in refusal("check", builder.save(path))


def valgrind_rule(*lines, kind="Memcheck:Leak"):
    return "\n".join(["{", "  a name", f"  {kind}", *(f"  {line}" for line in lines), "}", ""])


@pytest.mark.parametrize("lines, matches", [
    ("fun:_Znwm fun:_ZN4shop4CartC2Ei fun:main", True), ("fun:_Znwm fun:reserve fun:_ZN4shop4CartC1Ei", True),
    ("fun:_Znw? ... fun:main", True), ("... obj:*/libshop.so*", True), ("obj:*vgpreload* src:cart.cpp:7", True),
    ("fun:* fun:_ZN4shop4CartC*", True), ("... fun:*4shop4Cart*", True), ("... fun:_ZN4shop4Ca*", True),
    ("... fun:*Cart*", True), ("match-leak-kinds:possible,definite ... fun:main", True),
    ("fun:malloc fun:_ZN4shop4CartC2Ei", False), ("fun:_Znwm fun:main", False), ("... fun:mai", False),
    ("... fun:_ZN4shop3Car*", False), ("... fun:_ZN4shop4CartD*", False), ("... fun:_ZN4shop4CartC2Ed", False),
    ("... fun:_ZN4Cart4shop*", False), ("... src:cart.cpp:8", False), ("... fun:_Z*4till*", False),
    ("match-leak-kinds:reachable ... fun:main", False), ("match-leak-kinds:indirect ... fun:main", False),
])
def test_valgrinds_rules(path, lines, matches):
    builder = Builder().process().leak([
        "main", frame("shop::Cart::Cart(int)", "/lib/libshop.so.1", "/src/cart.cpp", 7),
        frame("std::vector<int>::reserve(unsigned long)"), frame("operator new(unsigned long)", origin=RUNTIME)], 8)
    builder.data["frames"]["inlined_into"][3] = 2
    builder.data["nodes"] = dict(parent_distance=[0, 1, 1, 2, 1], frame=[0, 1, 2, 3, 4])
    rules = valgrind_rule("...", kind="Memcheck:Cond") + valgrind_rule(*lines.split())
    assert judged(builder, path, rules) == ((0, [8]) if matches else (8, [0]))


@pytest.mark.parametrize("rules, cause", [
    (valgrind_rule("fun:a")[:-2], "rules:1: the rule that starts here has no end"), (valgrind_rule(), "no frames"),
    (valgrind_rule("main"), "rules:4:"), (valgrind_rule("match-leak-kinds: lost", "..."), "rules:4:"),
    ("{\nMemcheck:Leak\nfun:malloc\n}", "has a name"), ("{\n}", "has a name"),
])
def test_bad_valgrind_rules(path, rules, cause):
    path.with_name("rules").write_text(rules)
    assert cause in refusal("check", small_service().save(path), "--suppress", path.with_name("rules"))
