"""A team that is hard to see gives right figures or none, and never confident false ones."""
import functools
import re

import pytest
from harness import (CLANG, GCC, Job, attach, build, check_schema, line_of, programs_findings,
                     record, record_shares)

SOURCE = "obscure_teams.c"
POINTS = 0.03
both_runtimes = pytest.mark.parametrize("setup", [GCC, CLANG], ids=str)


def recording_of(case, setup=GCC):
    return record_shares([setup.build(SOURCE), case], setup)


def assert_is_parallel(recording):
    truth, report = recording.truth, recording.report
    parallel = sum(row["wall_s"] for row in report["regions"]) + report["unknown_s"]
    assert parallel == pytest.approx(truth["parallel"], abs=POINTS * truth["wall"])
    assert "serial" not in [finding["kind"] for finding in report["findings"]]


@both_runtimes
def test_generated_code_keeps_its_region(setup):
    recording = recording_of("generated", setup)
    assert_is_parallel(recording)
    assert recording.row("regions", function="fork_through_generated_code")["team_size"] == 2
    whole = recording.folded().through(
        "main", "[unknown]", re.compile(r"^fork_through_generated_code \[parallel"), "[unknown]",
        "work")
    assert whole.seconds == pytest.approx(recording.truth["work"], rel=2 * POINTS)


@both_runtimes
def test_stacks_that_cannot_be_followed_are_not_serial_code(setup):
    assert_is_parallel(recording_of("coroutines", setup))


def test_a_tail_call_behind_a_pointer_keeps_its_region():
    recording = recording_of("behind_pointer")
    assert_is_parallel(recording)
    work = recording.folded("work").through("work")
    assert work.share(re.compile(r"^tail_fork \[parallel"), "work") == 1
    assert [finding["kind"] for finding in programs_findings(recording.report)] == ["imbalance"]


@pytest.mark.parametrize("case", ["nested", "late_team"])
def test_efficiency_counts_threads_that_do_not_exist_yet(case):
    recording = recording_of(case)
    truth = recording.truth
    # Time without a CPU counts as useful, and the program cannot time it while a thread starts.
    unseen = recording.report["states"]["preempted"] / truth["wall"] / 2
    error = recording.report["efficiency"]["parallel"] - truth["work"] / truth["wall"] / 2
    assert -POINTS <= error <= POINTS + unseen
    assert re.search(r"Effective threads +[\d.]+ of 2\n", recording.text("report"))


@pytest.mark.parametrize("narrowing", [["--region", "nested"], ["--thread", "{worker}"],
                                       ["--region", "{inner}"], ["--time", "0.1:0.2"]],
                         ids=" ".join)
def test_no_share_exceeds_the_whole(narrowing):
    recording = nested_recording()
    names = {"worker": recording.report["threads"][-1]["tid"],
             "inner": f"{SOURCE}:{line_of(SOURCE, '/* inner */')}"}
    text = recording.text("report", "--all", *[word.format(**names) for word in narrowing])
    assert "Regions" in text
    assert max(map(float, re.findall(r"([\d.]+)%", text))) <= 100, text


@functools.cache
def nested_recording():
    return recording_of("nested")


def test_a_short_lived_worker_waits_in_the_nested_team():
    recording = nested_recording()
    inner = recording.row("regions", line=line_of(SOURCE, "/* inner */"))
    assert inner["team_size"] == 2
    assert inner["states"]["barrier"] >= 0.9 * recording.report["states"]["barrier"] > 0


def test_a_brief_process_beside_a_job_changes_none_of_its_figures():
    program = build(SOURCE)
    brief = f"OMP_THREAD_LIMIT=1 timeout 0.2 {program} long_hold"
    recording = record_shares(["sh", "-c", f"{brief} & {program} late_team"])
    (job,) = [row for row in recording.report["processes"] if "late_team" in row["command"]
              and row["runtime"]]
    both, alone = recording.report, recording.json("report", "--pid", job["pid"])
    assert len(both["regions"]) == 2 and alone["findings"]
    for key in ("serial_s", "efficiency", "findings"):
        assert both[key] == alone[key]


def deadlocks_of(case):
    with Job([build(SOURCE), case]) as job:
        job.wait_for()
        recording = attach(job.pid, 0.3)
    return recording, check_schema(recording.report, "report")["deadlocks"]


def test_a_team_that_only_waits_for_locks_is_a_deadlock():
    recording, (deadlock,) = deadlocks_of("crossed_locks")
    assert [(step["waiting"]["line"], step["holder_tid"]) for step in deadlock["cycle"]] == \
        2 * [(line_of(SOURCE, "/* stuck */"), None)]
    assert "Deadlock" in recording.text("report")


@pytest.mark.parametrize("case", ["long_hold", "busy_outsider", "sleeping_outsider"])
@pytest.mark.any_load
def test_a_lock_that_is_held_for_long_is_no_deadlock(case):
    recording, deadlocks = deadlocks_of(case)
    assert recording.state_share("lock") > 0.4 and deadlocks == []


def test_a_team_that_waited_for_a_thread_outside_it_is_no_deadlock():
    recording = record([build(SOURCE), "outside_holder"], hz=499)
    assert recording.state_share("lock") > 0.4 and recording.report["deadlocks"] == []
