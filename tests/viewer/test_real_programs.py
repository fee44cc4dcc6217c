"""The views, on profiles that the tracer wrote."""
import json
import re
from pathlib import Path

import pytest

from support.compiler import compile_program
from support.product import functions, run
from viewer.profiles import text

SHOP = Path(__file__).parent / "programs/shop.cpp"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return run(tmp_path_factory.mktemp("shop"), [compile_program(SHOP), 1000]).profile


def test_sites_lead_with_the_programs_own_code(shop):
    output = text("report", shop, "--by", "peak", "--match", "serve")
    leads = re.findall(r"% +shop::(\S+) shop.cpp", output)
    assert leads == ["remember", "print_receipt", "remember", "remember"]
    assert re.search(r"via +std::vector<…>::push_back → .*operator new → malloc", output)
    assert "__libc_start" not in output and max(map(len, output.splitlines())) <= 120
    full = text("report", shop, "--full")
    assert "__libc_start" in full and "std::vector<int, std::allocator<int> >::push_back" in full


def test_diff_holds_across_a_rebuild(shop, tmp_path):
    rebuilt = compile_program(SHOP, "-DREBUILT", name="shop-2")
    same = json.loads(text("diff", shop, run(tmp_path, [rebuilt, 1000]).profile, "--json", "--match", "serve"))
    assert [site for site in same["sites"] if site["delta"]["count"] or site["delta"]["peak_bytes"]] == []
    [grower, *_] = json.loads(text("diff", shop, run(tmp_path, [rebuilt, 1500]).profile, "--json",
                                   "--by", "unfreed"))["sites"]
    assert (functions(grower)[0], grower["delta"]["unfreed_bytes"]) == ("shop::print_receipt()", 50000)


def test_check_finds_the_leak_until_it_is_suppressed(shop, tmp_path):
    assert "shop::print_receipt" in text("check", shop, "--max-leaked", "50KB", status=1)
    (tmp_path / "rules").write_text("leak:print_receipt\n")
    text("check", shop, "--max-leaked", 0, "--suppress", tmp_path / "rules")
