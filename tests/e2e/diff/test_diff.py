"""`ompbpf diff` on real recordings of a program before and after a change."""
import functools
import json

import pytest

from harness import GCC, ompbpf, record_shares, scratch_folder

FIRST, SECOND, MOVED_BY = 102, 104, 2  # the lines that two_loops.c gives its regions
GREY, ORANGES = "#dedede", ("#ee7733", "#f8c5a3")


@functools.cache
def recording(setup, factor=1, moved=False):
    program = setup.build("two_loops.c", [f"-DFIRST_LINE={100 + moved * MOVED_BY}"])
    # If a worker could sleep, or share a CPU, two runs would really differ in how long it takes.
    return record_shares([program, factor], setup, hz=251, policy="active",
                         env={"OMP_PROC_BIND": "true"})


def diff(old, new, *options, status=0):
    return ompbpf("diff", *options, old.path, new.path, status=status)


def region_wall(run, line):
    return run.row("regions", line=line)["wall_s"]


def test_two_runs_give_no_significant_change(setup):
    old, new = recording(setup), recording(setup, moved=True)
    text = diff(old, new).stdout
    assert "No significant change" in text and "within error" in text, text
    changes = json.loads(diff(old, new, "--json").stdout)
    assert not changes["significant"]
    moves = {row["was"]["line"]: row["line"] for row in changes["regions"]
             if row["function"] == "step"}
    assert moves == {FIRST: FIRST + MOVED_BY, SECOND: SECOND + MOVED_BY}


def test_a_region_made_twice_as_slow_is_the_top_line(setup):
    old, new = recording(setup), recording(setup, factor=2, moved=True)
    lines = diff(old, new).stdout.splitlines()
    top_line = lines[lines.index("Regions, by wall time") + 2]
    assert top_line.endswith(f"more  step two_loops.c:{SECOND + MOVED_BY} (was :{SECOND})"), lines

    top = json.loads(diff(old, new, "--json").stdout)["regions"][0]
    assert top["old_s"] == region_wall(old, SECOND)
    assert top["new_s"] == region_wall(new, SECOND + MOVED_BY)
    assert top["change_s"] == pytest.approx(top["new_s"] - top["old_s"])


def test_fail_above_sets_the_exit_status():
    old, new = recording(GCC), recording(GCC, factor=2, moved=True)
    growth = 100 * (new.report["wall_s"] / old.report["wall_s"] - 1)
    assert "regression" in diff(old, new, "--fail-above", growth - 1, status=3).stderr
    diff(old, new, "--fail-above", growth + 1)
    diff(new, old, "--fail-above", 0)


@pytest.mark.parametrize("arguments, status, message", [
    (["one.data"], 2, "name two profiles"),
    (["--fail-above", "-1", "a", "b"], 2, "percentage"),
    (["--fail-above", "nan", "a", "b"], 2, "percentage"),
    (["-m", "wait", "a", "b"], 2, "--flamegraph"),
    (["missing.data", "b"], 1, "cannot read missing.data"),
])
@pytest.mark.any_load
def test_bad_arguments_are_named(arguments, status, message):
    assert message in ompbpf("diff", *arguments, status=status).stderr


def test_the_flame_graph_colours_what_grew(browser):
    old, new = recording(GCC), recording(GCC, factor=2, moved=True)
    path = scratch_folder() / "diff.svg"
    diff(old, new, "--flamegraph", path)
    with browser.visit(path):
        frames = dict(browser.each(".frame > title", "[each.textContent, "
                                   "each.parentNode.querySelector('rect').getAttribute('fill')]"))
    colours = {line: colour for title, colour in frames.items() for line in (FIRST, SECOND)
               if title.startswith(f"step [parallel two_loops.c:{line + MOVED_BY}]")}
    assert colours[FIRST] == GREY and colours[SECOND] in ORANGES
    assert "being read" in diff(old, new, "--flamegraph", old.path, status=1).stderr
