"""Targets that are large in one way or another, and several profilers at once."""
import os
import re

import pytest

from harness import (CLANG_SHIM, GCC, OMPBPF, Job, Recording, attach, build, record,
                     record_unstolen, scratch_folder)

MAX_THREADS = 8192


@pytest.mark.parametrize("setup", [CLANG_SHIM, GCC], ids=str)
def test_a_team_of_a_thousand(setup):
    with Job([OMPBPF, "run", "--", setup.build("steady_job.c")], threads=1000,
             policy="passive") as target:
        target.wait_for("ready")
        recording = attach(target.pid, 1, hz=499)
        assert "wrong" not in target.finish().stdout

    report = recording.report
    assert [thread["openmp"] for thread in report["threads"]] == 1000 * [True]
    assert report["processes"][0]["source"] == setup.source
    assert report["samples"]["lost"] == 0
    assert recording.complete_share > 0.98
    assert recording.thread_seconds == pytest.approx(1000 * report["wall_s"], rel=0.01)
    assert recording.folded("work").share("main", re.compile(r"checksum \[parallel")) > 0.9
    assert report["findings"][0]["kind"] == "oversubscription"
    # Two threads would need only as long as the work takes on two CPUs.
    assert report["findings"][0]["seconds"] == \
        pytest.approx(report["wall_s"] - report["states"]["work"] / 2, rel=0.3)


def test_a_hundred_thousand_short_lived_threads():
    recording = record(["taskset", "-c", min(os.sched_getaffinity(0)), build("ever_new.c"),
                        "threads", 30, 100_000])

    lives_s = recording.folded().through("short_life").seconds
    assert recording.truth["made"] == 100_000
    assert recording.report["samples"]["lost"] == 0
    assert recording.complete_share > 0.98
    assert "alive at once" not in recording.stderr
    # The interrupt lengthens the lives that it lands in, after their sample is taken.
    assert lives_s == pytest.approx(recording.truth["short_life"], rel=0.25)
    assert recording.folded().through("main").seconds == \
        pytest.approx(recording.truth["all"], rel=0.03)


def test_threads_past_the_limit_are_counted():
    recording = record([build("crowd.c"), MAX_THREADS + 100, 0.3], hz=99)

    assert len(recording.report["threads"]) == MAX_THREADS
    assert f"More than {MAX_THREADS} threads were alive at once." in recording.stderr
    assert "Threads left out: 100." in recording.stderr
    assert recording.folded().through("doze").seconds >= 0.28 * MAX_THREADS


def test_a_collector_that_cannot_keep_up_skips_ticks_and_counts_them():
    threads, seconds, hz = 2000, 1, 9973
    recording = record([build("crowd.c"), threads, seconds], hz=hz)

    lost_s = recording.report["samples"]["lost"] / hz
    assert "could not keep up" in recording.stderr
    # The kernel takes a while to end them all.
    assert seconds < (recording.thread_seconds + lost_s) / threads < recording.truth["all"] + 0.25


def test_stacks_stay_complete_when_bpf_has_no_room_for_more_rows():
    recording = record([build("many_rows.c"), 1.5])

    assert recording.report["samples"]["lost"] == 0
    assert recording.folded().share("main", "push_and_pop") > 0.95


def test_recursion_is_folded_once_there_are_too_many_stacks():
    recording = record([build("ever_new.c"), "stacks", 4], hz=4999)

    work = recording.folded("work")
    late = recording.folded("work", "--time", "2:4")
    assert "recursion is folded" in recording.stderr
    assert recording.complete_share > 0.99
    assert work.share("main", "descend") > 0.95
    assert work.ending_in("descend").seconds > 0.95 * work.seconds
    assert late.share("main", "descend", "[recursion]", "descend") > 0.95
    assert len(late.weights) < 100


def test_two_recorders_and_a_top_agree(bpf):
    paths = [scratch_folder() / "ompbpf.data" for _ in range(2)]

    with Job([OMPBPF, "run", "--", CLANG_SHIM.build("steady_job.c")]) as target:
        target.wait_for("ready")
        recorder = [OMPBPF, "record", "-d", 2, "-p", target.pid]
        with Job([*recorder, "-F", 1999, "-o", paths[0]]) as one, \
             Job([*recorder, "-F", 997, "-o", paths[1]]) as other, \
             Job([OMPBPF, "top", "-b", "-n", 2, "-d", 1, "-p", target.pid]) as top:
            recordings = [Recording(paths[0], one.finish()), Recording(paths[1], other.finish())]
            assert "checksum" in top.finish().stdout
        assert "wrong" not in target.finish().stdout

    for recording in recordings:
        assert recording.report["processes"][0]["source"] == "ompt"
        assert recording.report["samples"]["lost"] == 0
        assert recording.complete_share > 0.98
        assert recording.thread_seconds == pytest.approx(2 * recording.report["wall_s"], rel=0.01)
    assert recordings[0].state_share("work") == \
        pytest.approx(recordings[1].state_share("work"), abs=0.1)


def test_threads_that_take_turns_on_one_cpu_sleep_in_the_right_functions():
    """Their stacks are not read as they leave the CPU, but only when a tick needs them."""
    recording = record_unstolen(["taskset", "-c", "0", build("turns.c", openmp=False)])
    stacks = recording.folded()
    names = ("await_brief", "await_long", "await_nap")

    assert {name: stacks.through("main", name).seconds for name in names} == pytest.approx(
        {name: recording.truth[name] for name in names}, abs=0.03 * recording.thread_seconds)
    assert recording.complete_share >= 0.99
