"""Each loop, single, sections, taskloop and explicit barrier has its own time and its own wait."""
import functools
import json
import re

import pytest
from harness import (CLANG, CLANG_SHIM, GCC, GCC_LIBOMP_SHIM, ROOT, Job, Recording, check_schema,
                     line_of, ompbpf, record, record_shares)

SOURCE = "timed_constructs.c"
POINTS = 0.03
KINDS = {"even": ("loop", "dynamic", 3), "odd_steps": ("loop", "static", None),
         "other_steps": ("loop", "static", None), "single": ("single", None, None),
         "explicit": ("barrier", None, None), "sections": ("sections", None, None),
         "taskloop": ("taskloop", None, None), "orphaned": ("loop", "static", None),
         "last": ("loop", "static", None)}
RUNS = [(GCC, "active"), (GCC, "passive"), (CLANG, "active"), (CLANG_SHIM, "passive"),
        (GCC_LIBOMP_SHIM, "active")]


def line(name):
    return line_of(SOURCE, f"/* {name} */")


def label(name, function="step"):
    return f"{function} [{KINDS[name][0]} {SOURCE}:{line(name)}]"


@functools.cache
def recording_of(setup=GCC, policy="active", flags=()):
    return record_shares([setup.build(SOURCE, flags)], setup, policy=policy, hz=2999,
                         env={"OMP_PROC_BIND": "true"})


def constructs_of(recording):
    (region,) = check_schema(recording.report, "report")["regions"]
    assert sum(row["wall_s"] for row in region["constructs"]) == pytest.approx(region["wall_s"])
    return region["constructs"]


def true_wait(truth, name):
    return truth[name] - truth[f"{name}.work"]


@pytest.mark.parametrize("setup, policy", RUNS, ids=str)
def test_each_construct_has_its_wall_time_and_wait(setup, policy):
    recording = recording_of(setup, policy)
    rows, truth = {row["line"]: row for row in constructs_of(recording)}, recording.truth
    whole = truth["region"]
    for name, kind in KINDS.items():
        row = rows[line(name)]
        assert (row["kind"], row["schedule"], row["chunk"]) == kind
        wall = whole * truth[name] / sum(truth[each] for each in KINDS)
        assert row["wall_s"] == pytest.approx(wall, abs=POINTS * whole / 2), name
        assert row["wait_s"] == pytest.approx(true_wait(truth, name), abs=POINTS * whole), name


def test_a_stripped_program_keeps_its_constructs():
    recording = recording_of(flags=("-s",))
    rows, truth = constructs_of(recording), recording.truth
    whole = truth["region"]
    for kind in set(KINDS.values()):
        waits = sorted(row["wait_s"] for row in rows if row["wall_s"] > POINTS * whole / 2
                       and (row["kind"], row["schedule"], row["chunk"]) == kind)
        expected = sorted(true_wait(truth, name) for name in KINDS if KINDS[name] == kind)
        assert waits == pytest.approx(expected, abs=POINTS * whole), kind


def test_a_construct_that_ends_its_region_with_a_tail_call_keeps_its_time():
    source = "tail_single.c"
    (region,) = record_shares([GCC.build(source)], GCC).report["regions"]
    row = region["constructs"][0]
    assert (row["kind"], row["line"]) == ("single", line_of(source, "omp single"))
    assert row["wall_s"] == pytest.approx(region["wall_s"], rel=POINTS)


@pytest.mark.parametrize("metric, leaf", [("wait", "[barrier]"), ("blame", "work")])
def test_wait_and_blame_stacks_name_the_construct(metric, leaf):
    recording = recording_of()
    stacks, truth = recording.folded(metric), recording.truth
    whole = truth["region"]
    region = f"step [parallel {SOURCE}:{line('region')}]"
    for name, frames in (("odd_steps", [label("odd_steps")]), ("last", [label("last")]),
                         ("orphaned", ["orphan", label("orphaned", "orphan")])):
        assert stacks.through(region, *frames, leaf).seconds == \
            pytest.approx(true_wait(truth, name), abs=POINTS * whole), name
    assert not any("[loop" in frame for frame in recording.folded("work").frames)


def test_the_trace_has_a_slice_for_each_construct():
    recording = recording_of()
    events = json.loads(recording.text("export", "-f", "trace", "-o", "-"))["traceEvents"]
    slices = [event for event in events if event.get("cat") == "construct"]
    seconds = sum(event["dur"] for event in slices if event["name"] == label("even")) / 1e6
    (row,) = [row for row in constructs_of(recording) if row["line"] == line("even")]
    assert seconds == pytest.approx(sum(row["states"].values()), rel=0.01)


def test_the_report_and_top_list_them(bpf):
    row = rf"loop dynamic,3 +step {SOURCE}:{line('even')}\n"
    assert re.search(row, recording_of().text("report"))
    with Job([GCC.build(SOURCE), 1000]) as job:
        assert re.search(row, ompbpf("top", "-b", "-n", 1, "-d", 0.5, "-p", job.pid).stdout)


def test_diff_pairs_constructs_across_builds():
    old, new = recording_of(), record([CLANG.build(SOURCE, ["-DCHUNK=1"]), 6], CLANG)
    changes = check_schema(json.loads(ompbpf("diff", "--json", old.path, new.path).stdout), "diff")
    pairs = {row["line"]: row for row in changes["constructs"]}
    for name in KINDS:
        assert pairs[line(name)]["was"]["line"] == line(name)
    text = ompbpf("diff", "--all", old.path, new.path).stdout
    assert re.search(rf"{SOURCE}:{line('even')}\n +loop dynamic,1, was loop dynamic,3\n", text)


def test_a_profile_of_format_1_has_unknown_constructs():
    kept = Recording(ROOT / "tests" / "data" / "format-1.data")
    assert [row["constructs"] for row in kept.report["regions"]] == [None]
    assert json.loads(ompbpf("diff", "--json", kept.path, recording_of().path).stdout)[
        "constructs"] == []
