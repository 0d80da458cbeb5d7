"""Waits that the OpenMP runtime has no part in: libc's locks, spin loops and other pools."""
import re
from pathlib import Path

import pytest
from harness import (CLANG_SHIM, GCC, ON_TWO_CPUS, Job, build, line_of, on_a_quiet_machine,
                     record_shares, record_unstolen, scratch_folder)
from harness.lopsided import record_running

HZ = 4999
POINTS = 0.03
BOUND = {"OMP_PROC_BIND": "true"}
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")


def name_of(row):
    return re.split(r"::|\.", row["function"])[-1]


def region_of(recording, function):
    rows = [row for row in recording.report["regions"] if name_of(row) == function]
    assert len(rows) == 1, recording.report["regions"]
    return rows[0]


def wrong_phases(recording):
    """Each wait is as long as the program says, and its culprit's. Work has no wait in it."""
    wrong = {}
    blamed = recording.folded("blame").through(re.compile(r"\bculprit$")).seconds
    assert blamed >= 0.9 * sum(seconds for name, seconds in recording.truth.items()
                               if not name.startswith("works."))
    for name, seconds in recording.truth.items():
        region = region_of(recording, name.removeprefix("works."))
        states, whole = region["states"], sum(region["states"].values())
        waited = 0 if name.startswith("works.") else seconds
        blame = {name_of(row): row["seconds"] for row in region["blame"]
                 if row["function"] != "[unattributed]"}
        # The program cannot tell whether it lost its CPU inside the loop or just outside it.
        if not -POINTS * whole - states["preempted"] <= states["lock"] - waited <= POINTS * whole:
            wrong[name] = (waited, states)
        elif waited and blame.get("culprit", 0) < 0.9 * sum(blame.values()):
            wrong[name] = blame
    return wrong


def locks_of(recording, kind):
    return {row["name"]: row for row in recording.json("locks")["locks"] if row["kind"] == kind}


def lines(places):
    return {place["line"] for place in places}


@pytest.mark.parametrize("level", ["-O0", "-O3"])
@pytest.mark.parametrize("setup, source", [
    (GCC, "spin_waits.c"), (CLANG_SHIM, "spin_waits.c"), (GCC, "spin_waits.cpp"),
    (CLANG_SHIM, "spin_waits.cpp"), (GCC, "outside_waits.f90")], ids=str)
def test_spinning_is_a_wait_and_short_loops_that_work_are_not(setup, source, level):
    recorder = record_unstolen if source.endswith(".f90") else record_shares  # which needs truth.h
    recording = recorder([setup.build(source, [level])], setup, hz=HZ, env=BOUND)

    assert len(recording.truth) >= 3
    assert not wrong_phases(recording)
    assert locks_of(recording, "spin")
    if source.endswith(".f90"):
        assert list(locks_of(recording, "libc")) == ["_gfortran_st_write"]


def record_attached(program, env):
    def measure(evidence):
        with Job([program, "wait"], env=env | evidence) as job:
            job.wait_for()
            recording, (recording.truth,) = record_running([job])
        return recording

    return on_a_quiet_machine(measure)


def test_spin_loops_are_timed_named_and_placed_after_attaching():
    recording = record_attached(build("spin_waits.c"), BOUND)
    locks = locks_of(recording, "spin")

    assert len(recording.truth) >= 3
    assert not wrong_phases(recording)
    assert lines(locks["taken"]["waiters"]) >= {line_of("spin_waits.c", "WAITS(paused_flag")}
    assert locks["taken"]["holders"][0]["function"] == "culprit"


def nameless_libc():
    """Without the names of its slow paths, and without what leads to its debug file."""
    code = (LIBRARIES / "libc.so.6").read_bytes().replace(b"__lll_lock_wa", b"__lll_xxxx_xx")
    code = re.sub(rb"(\x14\0\0\0\x03\0\0\0GNU\0).{20}", rb"\1" + b"x" * 20, code, flags=re.S)
    folder = scratch_folder()
    (folder / "libc.so.6").write_bytes(code.replace(b".gnu_debuglink", b".gnu_xxxxxxxxx"))
    return {"LD_LIBRARY_PATH": str(folder)}


@pytest.mark.parametrize("how", ["attached to a stripped libc", "launched"])
def test_libcs_locks_are_waits_named_by_the_call(how):
    source = "libc_locks.c"
    env = {"MALLOC_ARENA_MAX": "1", "OMP_WAIT_POLICY": "passive"}
    recording = record_shares([CLANG_SHIM.build(source)], hz=HZ, env=env) if how == "launched" \
        else record_attached(GCC.build(source), env | nameless_libc())
    locks = locks_of(recording, "libc")

    assert recording.truth.keys() == {"shared_stream", "held_rand", "held_malloc"}
    assert not wrong_phases(recording)
    assert lines(locks["fputc"]["waiters"]) == {line_of(source, "the waiter")}
    assert lines(locks["fputc"]["holders"][:2]) == {line_of(source, "one holder"),
                                                    line_of(source, "another holder")}
    assert lines(locks["rand"]["holders"][:2]) == {line_of(source, "draws"),
                                                   line_of(source, "TRAPPED(held_rand")}
    assert {"malloc", "free"} <= locks.keys()
    work = recording.folded("work")
    for function in ("random_numbers", "allocations"):
        region = region_of(recording, function)
        in_futex = work.through(function, re.compile("futex|__lll_")).seconds
        assert in_futex <= POINTS * sum(region["states"].values()) < region["states"]["lock"]
    assert recording.folded("wait").through("other_waits").seconds == 0
    assert not any("system calls" in row["text"] for row in recording.report["findings"])


@pytest.mark.parametrize("manner", [0, 1, 2], ids=["pause", "yield", "clock"])
def test_another_pool_is_idle_and_its_caller_waits_for_its_work(manner):
    recording = record_shares([build("other_pool.c"), manner, 30], hz=HZ)
    states, points = recording.report["states"], POINTS * recording.thread_seconds

    assert states["idle"] == pytest.approx(recording.truth["idle"], abs=points)
    assert states["lock"] == pytest.approx(recording.truth["caller"], abs=points)
    assert recording.folded("blame").through("pool_work").seconds == \
        pytest.approx(recording.truth["job"], rel=0.1)
    assert lines(locks_of(recording, "spin")["has_job"]["waiters"]) <= {
        line_of("other_pool.c", "the caller") + offset for offset in (0, 1)}


def test_another_pools_threads_count_among_those_that_want_a_cpu():
    recording = record_unstolen([*ON_TWO_CPUS, build("other_pool.c"), 0, 40, 2], policy="active")

    assert "3 threads" in recording.row("findings", kind="setting")["text"]
