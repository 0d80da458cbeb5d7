"""Debian's 6.1 kernel under QEMU: an older verifier, and settings that a test may not change here.

Emulation is slow, so the programs' regions are long.
"""
import re

import pytest

from harness import build, run
from virtual_machine import Guest

COMPILERS = {"gcc": "stacks", "clang": "ompt"}
for_each_compiler = pytest.mark.parametrize("compiler", COMPILERS)


@pytest.fixture(scope="module")
def guest():
    programs = {f"{name}-{compiler}": build(f"{name}.c", compiler)
                for name in ("two_callers", "naps", "steady_job") for compiler in COMPILERS}
    return Guest("everyday", programs | {"late_riser": build("late_riser.c", openmp=False)})


def test_the_doctor_accepts_the_kernel(guest):
    assert guest.result("release").stdout.startswith("6.1.")
    assert "FAIL" not in guest.result("doctor").stdout
    assert not re.search("WARNING|BUG", guest.console), guest.console


@for_each_compiler
def test_stacks_are_unwound_and_stitched(guest, compiler):
    recording = guest.recording(f"callers-{compiler}")
    worker, = (row["tid"] for row in recording.report["threads"] if row["tid"] != row["pid"])
    in_region = recording.folded("time", "--thread", worker).without("[barrier]").without("[idle]")

    assert recording.report["processes"][0]["source"] == COMPILERS[compiler]
    assert recording.complete_share >= 0.995
    assert recording.row("regions", function="solve")["wall_s"] == pytest.approx(5, rel=0.05)
    assert in_region.share("main", "often") == \
        pytest.approx(recording.truth["often"] / sum(recording.truth.values()), abs=0.04)


@for_each_compiler
def test_time_off_the_cpu_is_counted_and_blamed(guest, compiler):
    recording = guest.recording(f"naps-{compiler}")
    truth, margin = recording.truth, 0.03 * recording.thread_seconds
    # The worker also idles through the exit, and in forks and joins. A busy host makes those long.
    states = recording.report_before_exit["states"]
    forks_and_joins = truth["work.arriving"] + truth["work.leaving"] / 2

    assert states["blocked"] == pytest.approx(truth["nap"] - truth["queued in nap"], abs=margin)
    assert -margin <= states["idle"] - truth["serial"] <= forks_and_joins + margin
    assert recording.folded("blame").through("main", "nap").seconds == \
        pytest.approx(truth["nap"], abs=margin)


@for_each_compiler
def test_attach(guest, compiler):
    recording = guest.recording(f"attach-{compiler}")

    assert recording.report["processes"][0]["source"] == COMPILERS[compiler]
    assert recording.row("regions", function="checksum")["wall_s"] >= 1.8
    assert recording.folded("work").share("main", "checksum") >= 0.95
    assert "ready\n" + guest.read(f"attach-{compiler}.job") == run([build("steady_job.c")]).stdout


def test_attach_finds_a_thread_that_never_wakes(guest):
    recording = guest.recording("asleep")

    assert recording.state_share("blocked") >= 0.99
    assert recording.thread_seconds == pytest.approx(recording.report["wall_s"], rel=0.02)


def test_a_woken_thread_that_waits_for_its_cpu_is_preempted(guest):
    recording = guest.recording("woken")
    queued = recording.truth["queued"] / sum(recording.truth.values())

    assert recording.folded().through("oversleep").share("[preempted]") == \
        pytest.approx(queued, abs=0.03)


def test_locks_and_an_extra_event(guest):
    recording = guest.recording("extras")

    assert recording.row("regions", function="work")["calls"] > 0
    assert sum(place["count"] for place in recording.report["event"]["places"]) > 0


def test_throttling_is_reported_and_the_time_still_adds_up(guest):
    recording = guest.recording("throttled")
    missed = re.search(r"timers missed (\d+)% .* throttled", recording.stderr)

    # For three seconds of four, the kernel allows 250 of the 999 ticks a second.
    assert missed and int(missed[1]) >= 40, recording.stderr
    assert recording.report["complete"]
    assert recording.row("regions", function="solve")["wall_s"] == pytest.approx(4, rel=0.1)


def test_a_low_rate_limit_refuses_the_default_and_allows_less(guest):
    assert "499 Hz is above the kernel's limit of 100 Hz" in guest.result("above-limit", 125).stderr
    assert not (guest.out / "above-limit.data").exists()
    assert guest.recording("below-limit").row("regions", function="solve")["wall_s"] == \
        pytest.approx(2, abs=0.2)
