"""Every process that a command starts is followed, and has one row."""
import sys

import pytest

from harness import (CLANG_SHIM, GCC, OMPBPF, Job, Recording, lopsided, parse_truth, record, run,
                     scratch_folder)
from harness.lopsided import HZ, record_running

SECONDS = 0.12


def rows_of(recording, program):
    return [row for row in recording.report["processes"] if row["command"].startswith(str(program))]


def test_a_script_and_its_launchers():
    first, second = CLANG_SHIM.build("lopsided.c"), GCC.build("lopsided.c")
    script = scratch_folder() / "job.sh"
    script.write_text(f"#!/bin/sh\ntimeout 60 {first} {SECONDS} | cat\n"
                      f"exec env A=1 nice -n 0 {second} {SECONDS} >&2\n")
    script.chmod(0o755)
    recording = record([script], hz=HZ)
    (one,), (other,) = rows_of(recording, first), rows_of(recording, second)
    truths = parse_truth(recording.stdout), parse_truth(recording.stderr)

    assert (one["runtime"], one["source"]) == ("libomp", "ompt")
    assert (other["runtime"], other["source"]) == ("libgomp", "stacks")
    lopsided.check(recording, "main", truth=truths[0], pid=one["pid"])
    lopsided.check(recording, "main", truth=truths[1], pid=other["pid"])
    # The two ran one after the other, so their wall times add up.
    assert sum(row["wall_s"] for row in recording.report["regions"]) == \
        pytest.approx(sum(truth["solve"] for truth in truths), rel=0.15)
    assert [row["pid"] for row in recording.report["processes"]].count(one["pid"]) == 1


def test_launchers_that_exec_leave_no_rows():
    program = GCC.build("lopsided.c")
    recording = record(["env", "A=1", "sh", "-c", f"exec nice -n 0 {program} {SECONDS}"], hz=HZ)

    assert [row["command"] for row in recording.report["processes"]] == [f"{program} {SECONDS}"]
    assert [row["name"] for row in recording.report["threads"]] == ["lopsided"] * 2
    lopsided.check(recording, "main")


def test_pythons_subprocess():
    program = CLANG_SHIM.build("lopsided.c")
    script = f"import subprocess; subprocess.run(['{program}', '{SECONDS}'])"
    recording = record([sys.executable, "-S", "-c", script], hz=HZ)

    lopsided.check(recording, "main", pid=recording.row("processes", source="ompt")["pid"])
    assert recording.complete_share >= 0.995, recording.folded().through("[truncated]")


@pytest.mark.parametrize("compiler, way", [(GCC, "fork"), (CLANG_SHIM, "fork"),
                                           (CLANG_SHIM, "team-then-fork")], ids=str)
def test_a_fork_child_has_its_own_state(compiler, way):
    recording = record([compiler.build("family.c"), way, SECONDS], hz=HZ, policy="passive")
    child = int(recording.truth["child"])
    parent, = (row["pid"] for row in recording.report["processes"] if row["pid"] != child)
    stacks = recording.folded("time", "--pid", parent)

    recording.row("processes", pid=child, source=compiler.source)
    lopsided.check(recording, "main", "in_child", pid=child)
    assert stacks.through("in_parent").seconds == pytest.approx(recording.truth["parent"], rel=0.1)
    assert "lopsided" not in stacks.frames
    if compiler is CLANG_SHIM:
        assert recording.row("regions", function="solve")["calls"] == recording.truth["steps"]


def test_a_reused_pid_is_another_process(bpf):
    path = scratch_folder() / "ompbpf.data"
    result = run(["unshare", "--pid", "--fork", "--mount-proc", OMPBPF, "record", "-F", HZ, "-o",
                  path, "--", CLANG_SHIM.build("family.c"), "reuse", SECONDS])
    recording = Recording(path, result)
    truth = recording.truth
    rows = [row for row in recording.report["processes"] if row["pid"] == truth["child"]]

    assert truth["child"] == truth["twin-pid"]
    assert len(rows) == 2
    assert recording.folded().through("main", "in_twin").seconds == \
        pytest.approx(truth["twin"], rel=0.1)
    lopsided.check(recording, "main", "in_child")


def test_several_pids(bpf):
    with Job([OMPBPF, "run", "--", CLANG_SHIM.build("lopsided.c"), SECONDS, "wait"],
             policy="passive") as first, Job([GCC.build("lopsided.c"), SECONDS, "wait"]) as second:
        first.wait_for()
        second.wait_for()
        recording, truths = record_running([first, second])

    for job, truth, source in zip((first, second), truths, ("ompt", "stacks")):
        recording.row("processes", pid=job.pid, source=source)
        lopsided.check(recording, "main", truth=truth, pid=job.pid)


def test_attaching_to_a_launcher_takes_in_what_it_has_started(bpf):
    program = GCC.build("lopsided.c")
    with Job(["timeout", 60, "sh", "-c", f"{program} {SECONDS} wait; true"]) as job:
        job.wait_for()
        recording, (truth,) = record_running([job])

    assert len(recording.report["processes"]) == 3
    lopsided.check(recording, "main", truth=truth, pid=rows_of(recording, program)[0]["pid"])


def test_a_script_can_attach_a_recorder_to_itself(bpf):
    path = scratch_folder() / "ompbpf.data"
    # `timeout` waits for the recorder as sudo does, so it must not be recorded.
    result = run(["sh", "-c", f"""timeout 20 {OMPBPF} record -F {HZ} -o {path} -p $$ &
                                  exec {GCC.build("lopsided.c")} 1"""], timeout=10)

    assert Recording(path, result).row("processes")["runtime"] == "libgomp"


def test_a_main_thread_that_exits_first(setup):
    recording = record([setup.build("family.c"), "main-exits", SECONDS], setup, hz=HZ)

    recording.row("processes", source=setup.source)
    lopsided.check(recording, "outlive_main")
    assert recording.report["serial_s"] + recording.row("regions", function="solve")["wall_s"] == \
        pytest.approx(recording.running_seconds, rel=0.02)


def test_attaching_after_the_main_thread_has_exited(bpf):
    program = CLANG_SHIM.build("family.c")
    with Job([OMPBPF, "run", "--", program, "main-exits", SECONDS, "wait"]) as job:
        job.wait_for()
        recording, (truth,) = record_running([job])

    recording.row("processes", pid=job.pid, source="ompt",
                  command=f"{program} main-exits {SECONDS} wait")
    lopsided.check(recording, "outlive_main", truth=truth)


def test_exec_from_a_thread_of_an_openmp_program():
    first, second = CLANG_SHIM.build("family.c"), GCC.build("lopsided.c")
    recording = record([first, "exec", SECONDS, second, SECONDS], hz=HZ)
    (before,), (after,) = rows_of(recording, first), rows_of(recording, second)

    assert before["pid"] == after["pid"]
    assert (before["source"], after["source"]) == ("ompt", "stacks")
    assert recording.row("regions", function="use_a_team")["calls"] == 1
    lopsided.check(recording, "main")
