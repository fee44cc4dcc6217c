"""The man page and the completions offer what --help does."""
import os
import re

import pytest

from support.platforms import output_of
from support.product import BUILD, ROOT, TRACELENS

MAN_PAGE = BUILD / "packaging/tracelens.1"
ON_PATH = {"PATH": f"{TRACELENS.parent}:{os.environ['PATH']}"}


@pytest.fixture(scope="module")
def helps():
    listing = output_of(TRACELENS, "--help").partition("Commands:")[2].partition("Examples:")[0]
    commands = [line.split()[0] for line in listing.strip().splitlines()]
    assert {"run", "report", "snapshot"} <= set(commands)
    return {command: output_of(TRACELENS, command, "--help") for command in commands}


def options_in(text):
    return {name for line in text.splitlines() if line.startswith("  -") for name in line.split()[0].split(",")}


def test_the_man_page(helps):
    output_of("mandoc", "-T", "lint", "-W", "error", MAN_PAGE)
    page = re.sub(".\b", "", output_of("mandoc", "-T", "ascii", "-O", "width=300", MAN_PAGE))
    sections = dict(re.findall(r"^   (\w+)\n((?:\n| {5}.*)+)", page, re.MULTILINE))
    assert list(sections) == list(helps)
    for command, text in helps.items():
        for line in text.splitlines():
            if line.startswith("  ") and "--help" not in line:
                assert line.split("  ")[-1].strip() in sections[command]
        for option in options_in(text) - {"-h", "--help"}:
            assert re.search(rf" {option}\b", sections[command])
    # Each option that affects recording has a variable. Those of --check act on the finished profile.
    recording = options_in(helps["run"]) - options_in(helps["check"]) - {"-o", "--check"}
    assert recording == set(re.findall(r"TRACELENS_\S+\s+(--[\w-]+)", page))


def bash(*words):
    script = f"""source {ROOT}/packaging/tracelens.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                 _tracelens "$1" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}" """
    return set(output_of("bash", "-c", script, "bash", "tracelens", *words, env=ON_PATH).split())


def zsh(*words):
    """Presses Tab in a real shell, which prints what the completion system was offered."""
    script = f"""
        zmodload zsh/zpty; zpty shell zsh -f -i
        zpty -w shell 'autoload -U compinit; compinit -u -D'
        zpty -w shell 'functions[_tracelens]=$(<{ROOT}/packaging/tracelens.zsh); compdef _tracelens tracelens'
        zpty -w shell 'compadd() {{ local -a seen; builtin compadd -O seen "$@"; print -l -- "" OFFERED=${{^seen}};
                                   builtin compadd "$@" }}'
        zpty -w shell 'finish() {{ print FINI""SHED; exit }}; comppostfuncs=(finish)'
        zpty -w -n shell "tracelens $*"$'\\t'
        zpty -r shell text '*FINISHED*'; print -r -- $text"""
    return set(re.findall(r"OFFERED=([-\w]+)", output_of("zsh", "-f", "-c", script, "zsh", *words, env=ON_PATH)))


@pytest.mark.parametrize("complete", [bash, zsh])
def test_completion(helps, complete):
    assert complete("") - {"--help", "--version"} == set(helps)
    valued = {}
    for command, text in helps.items():
        assert complete(command, "-") == options_in(text)
        valued |= {option: (command, values) for option, values in
                   re.findall(r"  (--by|--calls|--format|--unwinder) .*  (?:.*: )?(.*)", text)}
    assert len(valued) == 4
    for option, (command, values) in valued.items():
        listed = re.sub(r" \(default\)|, which .*", "", values)
        assert complete(command, option, "") == set(re.findall(r"\w+", listed)) - {"or"}
    assert "sqlite3" in complete("run", "--", "sqlite")
