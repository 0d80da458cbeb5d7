"""What is particular to the perf sampler. `make test-perf` repeats the other tests under it."""
import json
import os
import signal
import time
from pathlib import Path

import pytest

from harness import (CLANG, GCC, OMPBPF, ON_TWO_CPUS, Job, Recording, build, check_schema,
                     on_a_quiet_machine, record, record_shares, record_unstolen, require_root, run,
                     scratch_folder)

PERF = ["--sampler", "perf"]
LITTLE_MEMORY = ["prlimit", "--memlock=65536"]


@pytest.fixture(autouse=True)
def allowed():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("needs kernel.perf_event_paranoid=2")


def recorder(user, *arguments):
    return [*LITTLE_MEMORY, user.ompbpf, "record", *arguments]


@pytest.mark.parametrize("setup, level", [(GCC, "-O0"), (CLANG, "-O2")], ids=str)
def test_an_ordinary_user_sees_sleeps_and_their_blame(user, setup, level):
    command = recorder(user, "--", user.copy(setup.build("naps.c", [level])), 0.8)
    result = on_a_quiet_machine(lambda _: user.run(command, policy="passive"), steal_only=True)
    recording = Recording(user.home / "ompbpf.data", result)
    report = check_schema(recording.report, "report")

    assert (report["sampler"], report["skew_s"], report["samples"]["lost"]) == ("perf", None, 0)
    assert "samples by perf" in recording.text("report")
    assert recording.folded().through("main", "nap").seconds == \
        pytest.approx(recording.truth["nap"], abs=0.03 * recording.thread_seconds)
    assert recording.folded("blame").through("main", "nap").seconds >= 0.85 * recording.truth["nap"]


@pytest.mark.parametrize("setup", [GCC, CLANG], ids=str)
def test_waits_that_are_shorter_than_a_tick_are_blamed_from_totals(setup):
    recording = record_unstolen([setup.build("all_states.c"), 2, 40e-6], setup, policy="active",
                                options=PERF, hz=4999)
    blame = {row["function"]: row["seconds"]
             for row in recording.row("regions", function="uneven")["blame"]}
    report = recording.report

    assert blame["straggler"] == pytest.approx(recording.truth["straggler"], rel=0.2)
    # The rest is the cost of the fork and the join, for which no code is to blame.
    assert blame["straggler"] >= 0.85 * (sum(blame.values()) - blame.get("[unattributed]", 0))
    assert recording.folded("blame").through("serial_compute").seconds == \
        pytest.approx(recording.truth["serial_compute"], rel=0.2)
    assert report["serial_s"] + sum(row["wall_s"] for row in report["regions"]) == \
        pytest.approx(recording.running_seconds, rel=0.03)


def test_time_in_the_kernel_goes_to_the_code_that_entered_it():
    recording = record_shares([build("kernel_phases.c", openmp=False)], options=PERF)
    stacks = recording.folded()

    for name, seconds in recording.truth.items():
        assert stacks.share("main", name) == \
            pytest.approx(seconds / sum(recording.truth.values()), abs=0.05), stacks
    assert stacks.through("touch").share("[page_fault]") >= 0.5
    assert stacks.through("compute").share("[kernel]") <= 0.1


@pytest.mark.parametrize("setup, level", [(GCC, "-O2"), (CLANG, "-O0")], ids=str)
def test_a_long_call_between_regions_is_serial_time_of_its_caller(setup, level):
    recording = record_unstolen([setup.build("long_calls.c", [level])], setup, options=PERF, hz=499)
    tolerance = 0.05 * sum(recording.truth.values())
    loading = recording.folded().through("main", "load_input")

    assert loading.seconds == pytest.approx(recording.truth["load_input"], abs=tolerance)
    assert loading.without("[preempted]").share("[kernel]") >= 0.95
    assert recording.row("regions", function="compute")["wall_s"] == \
        pytest.approx(recording.truth["compute"], abs=tolerance)


@pytest.mark.parametrize("setup, arguments, caller", [
    (CLANG, [0], "load_input"), (GCC, [0, "stdio"], "load_input"), (GCC, [20], "load_part"),
], ids=["between regions", "by stdio", "in a region"])
def test_calls_that_are_shorter_than_a_tick_stay_with_their_caller(setup, arguments, caller):
    recording = record_unstolen([setup.build("medium_calls.c"), *arguments], setup, options=PERF,
                                hz=999)
    stacks = recording.folded()

    assert stacks.through(caller).seconds == \
        pytest.approx(recording.truth[caller], abs=0.08 * recording.thread_seconds), stacks
    assert stacks.through("compute").share("[kernel]") <= 0.1, stacks


def test_the_frames_of_a_brief_call_do_not_take_the_time_of_a_longer_one():
    recording = record_unstolen([GCC.build("medium_calls.c", ["-DSCALE=6"]), 0, "lingering"], GCC,
                                options=PERF, hz=499)
    stacks = recording.folded()

    assert stacks.through("load_input").seconds == \
        pytest.approx(recording.truth["load_input"], abs=0.08 * recording.thread_seconds), stacks


def test_callers_beyond_the_copy_are_those_of_the_samples_time():
    recording = record_shares([build("deep_callers.c", openmp=False)], options=PERF, hz=499)
    stacks = recording.folded()

    for name, seconds in recording.truth.items():
        assert stacks.share("main", name) == \
            pytest.approx(seconds / sum(recording.truth.values()), abs=0.05), stacks


def test_a_crowd_of_threads_is_told_its_number():
    recording = record([*ON_TWO_CPUS, GCC.build("large_team.c")], GCC, options=PERF, hz=499,
                       threads=200)
    top = recording.report["findings"][0]

    assert top["kind"] == "oversubscription" and "OMP_NUM_THREADS=2" in top["text"]


@pytest.mark.any_load
def test_two_recorders_attach_to_the_users_own_process(user):
    with user.start([user.copy(build("steady_job.c"))]) as job:
        job.wait_for()
        with user.start(recorder(user, "-d", 0.6, "-p", job.pid)) as other:
            top = user.run([*LITTLE_MEMORY, user.ompbpf, "top", "-b", "-n", 1, "-d", 0.4,
                            "-p", job.pid])
            other.finish()

    assert "checksum" in top.stdout
    assert Recording(user.home / "ompbpf.data").folded("work").share("main", "checksum") >= 0.95


@pytest.mark.any_load
def test_what_a_stopped_recorder_loses_is_counted(user):
    with user.start([user.copy(build("steady_job.c"))]) as job:
        job.wait_for()
        with user.start(recorder(user, "-F", 1999, "-d", 1.5, "-p", job.pid)) as stopped:
            while not (user.home / "ompbpf.data").exists():
                time.sleep(0.01)
            for number in (signal.SIGSTOP, signal.SIGCONT):
                time.sleep(0.4)
                os.kill(stopped.pid, number)
            stopped.finish()
    recording = Recording(user.home / "ompbpf.data")
    lost_s = recording.report["samples"]["lost"] / 1999

    assert lost_s > 0 and "buffers were full" in " ".join(recording.report["notes"])
    assert recording.thread_seconds + lost_s == \
        pytest.approx(2 * recording.report["wall_s"], rel=0.02)


@pytest.mark.any_load
def test_a_rank_that_leaves_its_cpus_is_lost_and_not_waiting():
    first, second = sorted(os.sched_getaffinity(0))[:2]
    path = scratch_folder() / "ompbpf.data"

    run(["taskset", "-c", first, OMPBPF, "record", *PERF, "-o", path, "--", "taskset", "-c", second,
         build("two_callers.c"), 0.005, 0.6], env={"MPI_LOCALNRANKS": 2}, threads=1)

    recording = Recording(path)
    assert recording.thread_seconds < 0.2 * recording.report["samples"]["lost"] / 499
    assert "left the CPUs" in " ".join(recording.report["notes"])


@pytest.mark.any_load
def test_a_rank_that_sleeps_on_another_cpu_is_seen_there():
    first, second = sorted(os.sched_getaffinity(0))[:2]
    path = scratch_folder() / "ompbpf.data"

    run(["taskset", "-c", first, OMPBPF, "record", *PERF, "-o", path, "--", "/usr/bin/python3",
         "-c", f"import os, time; os.sched_setaffinity(0, [{second}]); time.sleep(1)"],
        env={"MPI_LOCALNRANKS": 2})

    assert Recording(path).report["states"]["blocked"] >= 0.7


@pytest.mark.any_load
def test_locks_are_counted_in_processes_that_are_soon_over(user):
    program = user.copy(build("lock_many.c", openmp=False))
    user.run(recorder(user, "--locks", "--", "sh", "-c", f"{program} 1; {program} 20000"))
    locks = Recording(user.home / "ompbpf.data").json("locks", "--group")["locks"]

    assert sum(lock["acquisitions"] for lock in locks) == 2 * 2 + 1 + 20000


@pytest.mark.any_load
def test_the_experiments_need_no_root(user):
    command = ["--json", "-r", 1, "--", user.copy(build("naps.c")), 0.05]
    scaling = json.loads(user.run([user.ompbpf, "scale", "-t", "1,2", *command]).stdout)
    tuning = json.loads(user.run([user.ompbpf, "tune", *command]).stdout)

    assert [each["threads"] for each in scaling["runs"]] == [1, 2]
    assert tuning["baseline_s"] > 0.05


@pytest.mark.any_load
def test_anothers_process_is_refused(user):
    require_root()
    with Job(["cat"]) as job:
        message = user.run(recorder(user, "-p", job.pid), status=125).stderr

    assert "not yours" in message and f"sudo {user.ompbpf} record -p {job.pid}" in message
    assert not list(user.home.iterdir())


@pytest.mark.any_load
def test_a_containers_filter_is_named(user):
    filtered = [user.copy(build("no_perf_events.c", openmp=False)), user.ompbpf]
    message = user.run([*filtered, "record", "touch", "ran"], status=125).stderr
    doctor = " ".join(user.run([*filtered, "doctor"], status=1).stdout.split())

    assert f"sudo {user.ompbpf} record touch ran" in message
    for text in (message, doctor):
        assert "filter of system calls" in text and "--cap-add PERFMON" in text
    assert not list(user.home.iterdir())
