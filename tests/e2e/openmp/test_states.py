"""Every thread is in one state at each tick, and waiting is blamed on its cause."""
import functools
import re

import pytest
from harness import (CLANG, CLANG19, CLANG19_SHIM, CLANG_SHIM, GCC_LIBOMP_SHIM, OMPBPF, ON_TWO_CPUS,
                     POLICIES, SETUPS, Job, attach, build, line_of, record, record_shares,
                     record_unstolen, sampler)

HZ = 4999
POINTS = 0.03
ROUNDS = sampler.rounds(12)  # so that one stall of 5 ms stays within the tolerance
WAITS = ("barrier", "taskwait", "lock", "idle")
RUNTIMES = [(setup, policy) for setup in SETUPS for policy in POLICIES] + [
    (CLANG19_SHIM, "active"), (CLANG19, "passive"), (GCC_LIBOMP_SHIM, "active")]
RUNTIMES = [(setup, policy) for setup, policy in RUNTIMES if sampler.distinct([setup])]
every_runtime = pytest.mark.parametrize("runtime", RUNTIMES, ids=lambda pair: "%s-%s" % pair)


@functools.cache
def recording_of(source, runtime):
    setup, policy = runtime
    return record_unstolen([setup.build(source), ROUNDS], setup, policy=policy, hz=HZ)


def unseen_seconds(truth, name):
    """A program cannot see into a fork or a join: there a thread may be idle, waiting or busy."""
    return sum(truth[f"{name}.{account}"] for account in ("runtime", "arriving", "leaving"))


def assert_states_match(states, truth, name):
    """Within three points, beyond what the program cannot know, such as when it was preempted."""
    points = POINTS * sum(states.values())
    for state in ("work", "runtime", "barrier", "taskwait", "lock", "blocked"):
        margin = points + (unseen_seconds(truth, name) if state in ("runtime", "barrier") else 0)
        error = states[state] - truth[f"{name}.{state}"]
        assert -margin - states["preempted"] <= error <= margin, (state, states)


def assert_regions_match(recording, name, *functions):
    report = recording.report_before_exit if "ended at" in recording.truth else recording.report
    rows = [row["states"] for row in report["regions"] if row["function"] in (name, *functions)]
    assert rows, report["regions"]
    states = {state: sum(row[state] for row in rows) for state in rows[0]}
    assert_states_match(states, recording.truth, name)


def assert_blame_adds_up(recording):
    waiting = sum(recording.report["states"][state] for state in WAITS)
    assert sum(row["blame_s"] for row in recording.report["functions"]) == pytest.approx(waiting)
    assert recording.folded("blame").seconds == pytest.approx(waiting, abs=1e-3)


@functools.cache
def long_regions(setup, policy):
    return record_shares([setup.build("all_states.c"), 0.6, 0.02], setup, policy=policy, hz=HZ)


def short_regions(setup, policy):
    return record_unstolen([setup.build("all_states.c"), 1, 0.0001], setup, policy=policy, hz=HZ)


@pytest.mark.parametrize("regions", [long_regions, short_regions])
def test_each_state_is_within_three_points(setup, policy, regions):
    recording = regions(setup, policy)
    states, truth = recording.report["states"], recording.truth
    assert_states_match(states, truth, "all")
    assert states["mpi"] == 0
    accounted = sum(truth[f"all.{state}"] for state in states.keys() - {"idle", "preempted", "mpi"})
    idle = truth["primary_life"] + truth["worker_life"] - accounted
    margin = POINTS * recording.thread_seconds + unseen_seconds(truth, "all")
    assert states["idle"] == pytest.approx(idle, abs=margin)
    assert_blame_adds_up(recording)


def test_the_straggler_gets_the_barrier_blame(setup, policy):
    recording = long_regions(setup, policy)
    blame = recording.row("regions", function="uneven")["blame"]
    assert blame[0]["function"] == "straggler"
    assert blame[0]["seconds"] == pytest.approx(recording.truth["straggler"], rel=0.1)
    # While a worker that is due to start has no CPU, the whole team waits, and no code is to blame.
    assert blame[0]["seconds"] >= 0.9 * sum(
        row["seconds"] for row in blame if row["function"] != "[unattributed]")


def test_serial_code_gets_the_idle_blame_in_proportion(setup, policy):
    recording = long_regions(setup, policy)
    names = ("serial_compute", "serial_sleep", "serial_read")
    blame = recording.folded("blame")
    assert {name: blame.through("main", name).seconds for name in names} == \
        pytest.approx({name: recording.truth[name] for name in names}, rel=0.15)


def test_serial_time_and_regions_make_up_the_wall_time(setup, policy):
    recording = long_regions(setup, policy)
    report, truth = recording.report, recording.truth
    serial = truth["serial_compute"] + truth["serial_sleep"] + truth["serial_read"]
    assert report["serial_s"] == pytest.approx(serial, abs=POINTS * report["wall_s"])
    assert report["serial_s"] + sum(row["wall_s"] for row in report["regions"]) == \
        pytest.approx(recording.running_seconds, rel=POINTS)


@pytest.mark.parametrize("threads", [2, 8])
@pytest.mark.any_load
def test_states_add_up_to_the_threads_lives(setup, policy, threads):
    """Attached to a running job, every thread lives as long as the recording."""
    with_shim = [OMPBPF, "run", "--"] if setup.source == "ompt" else []
    command = [*ON_TWO_CPUS, *with_shim, setup.build("all_states.c"), 60, 0.0005]
    with Job(command, threads=threads, policy=policy) as job:
        job.wait_for("ready")
        recording = attach(job.pid, 0.4, hz=1999)
    report = recording.report
    assert report["processes"][0]["source"] == setup.source
    assert [sum(row["states"].values()) for row in report["threads"]] == \
        pytest.approx([report["wall_s"]] * threads, rel=0.01)
    assert_blame_adds_up(recording)


@every_runtime
@pytest.mark.parametrize("construct", [
    "join_barrier", "explicit_barrier", "loop_barriers", "reduction_barrier", "sections_barrier",
    "single_barriers", "cancellable_barrier", "taskwait", "taskgroup", "tasks_in_a_barrier",
    "untied_tasks", "taskloop"])
def test_constructs(runtime, construct):
    assert_regions_match(recording_of("constructs.c", runtime), construct)


@every_runtime
def test_a_tasks_body_is_a_frame(runtime):
    recording = recording_of("constructs.c", runtime)
    work = recording.folded("work")
    for function, comment, share in [("tasks_in_a_barrier", "the tasks in a barrier", 0.85),
                                     ("untied_tasks", "the untied tasks", 0.95),
                                     ("taskloop", "the taskloop", 0.95)]:
        body = f"{function} [task constructs.c:{line_of('constructs.c', comment)}]"
        assert work.through("main", function).share(body) >= share
    assert_blame_adds_up(recording)


@every_runtime
@pytest.mark.parametrize("shape, functions", [
    ("serialized", ()), ("serialized_inside", ()), ("nested", ("inner_team",)),
    pytest.param("resized", (), marks=pytest.mark.only_bpf("whom libomp has left out of a team")),
    ("two_primaries", ("first_primary", "second_primary")), ("exits", ())],
    ids=lambda value: value if isinstance(value, str) else "")
def test_team_shapes(runtime, shape, functions):
    assert_regions_match(recording_of("team_shapes.c", runtime), shape, *functions)


@every_runtime
def test_blame_stays_in_its_team(runtime):
    recording = recording_of("team_shapes.c", runtime)
    for function, culprit in [("inner_team", "inner_straggler"), ("first_primary", "truth_sleep"),
                              ("second_primary", "second_primary")]:
        blame = {row["function"]: row["seconds"]
                 for row in recording.row("regions", function=function)["blame"]
                 if row["function"] != "[unattributed]"}
        assert blame.get(culprit, 0) >= 0.9 * sum(blame.values()) > 0, blame
    assert recording.folded("work").through("inner_straggler").share(
        "main", "nested", re.compile(r"^nested \[parallel"), "inner_team") >= 0.95
    assert_blame_adds_up(recording)


@every_runtime
def test_host_teams_work_under_their_caller(runtime):
    recording = recording_of("team_shapes.c", runtime)
    path = ("main", "host_teams", re.compile(r"^league_member \[parallel"))
    work = recording.folded("work").through(*path).seconds
    preempted = recording.folded().through(*path, "[preempted]").seconds
    truth = recording.truth["host_teams.work"]
    assert (1 - POINTS) * truth - preempted <= work <= (1 + POINTS) * truth


@pytest.mark.parametrize("setup", sampler.distinct([CLANG_SHIM, CLANG, CLANG19_SHIM]), ids=str)
def test_hidden_helpers_wait_for_nobody(setup):
    recording = record([setup.build("hidden_helpers.c")], setup)
    last_part = f"{recording.report['wall_s'] - 0.3}:{recording.report['wall_s'] - 0.1}"
    report = recording.json("report", "--time", last_part)
    assert len(report["threads"]) > 8
    assert sum(row["openmp"] for row in report["threads"]) == 2
    assert sum(report["states"][state] for state in WAITS) <= 0.01


@pytest.mark.parametrize("setup", sampler.distinct([CLANG_SHIM, CLANG]), ids=str)
def test_a_helper_is_blamed_only_for_the_task_that_it_runs(setup):
    recording = record_unstolen([setup.build("helper_task.c")], setup, policy="active")
    blamed = recording.folded("blame").through(re.compile(r"^main \[task")).seconds
    assert blamed >= 0.8 * recording.report["states"]["taskwait"] > 0


@pytest.mark.parametrize("step", [0.01, 0.45], ids=["within a closing", "across closings"])
def test_a_woken_thread_that_waits_for_its_cpu_is_preempted(step):
    recording = record_unstolen([build("late_riser.c", openmp=False), 0.8, step], hz=HZ)
    sleeps = recording.folded().through("oversleep")
    margin = POINTS * sleeps.seconds
    assert sleeps.ending_in("[blocked]").seconds == \
        pytest.approx(recording.truth["asleep"], abs=margin)
    assert sleeps.ending_in("[preempted]").seconds == \
        pytest.approx(recording.truth["queued"], abs=margin)
