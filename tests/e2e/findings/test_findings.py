"""A fault is the top finding, at its place. `make casebook` compares the gains with real fixes."""
import pytest
from cases import CASES

from harness import (GCC, ON_TWO_CPUS, Job, Recording, build, check_schema, line_of,
                     on_a_quiet_machine, programs_findings, record_shares, record_unstolen,
                     scratch_folder)

BY_NAME = {case.name: case for case in CASES}


def record_case(name, compiler):
    path = scratch_folder() / "case.data"
    on_a_quiet_machine(lambda _: BY_NAME[name].record(compiler, path), steal_only=True)
    return Recording(path)


def check_ledger(report):
    lost = sum(loss["seconds"] for loss in report["losses"])
    assert report["useful_s"] + lost == pytest.approx(report["wall_s"], abs=1e-6)
    assert sum(finding["seconds"] for finding in report["findings"]) <= lost + 1e-6


@pytest.mark.parametrize("name, compiler, bound, advice", [
    ("diagnostics", "gcc", "estimate", "Share it among the team"),
    ("team_of_one", "clang", "estimate", "`num_threads`"),
    ("strict_if", "gcc", "at_most", "`if`"),
    ("no_openmp", "clang", "at_most", "-fopenmp"),
    ("long_single", "gcc", "estimate", "`single`"),
    ("stiff_cells", "gcc", "estimate", "has schedule(static). Use schedule(dynamic)"),
    ("large_chunk", "clang", "estimate", "smaller chunk"),
    ("long_task", "gcc", "estimate", "longest tasks"),
    ("chunks_of_one", "clang", "at_least", "has schedule(dynamic,1)"),
    ("short_inner_loop", "gcc", "estimate", "a loop around it"),
    ("fine_quadrature", "clang", "at_least", "cut-off"),
    ("many_barriers", "gcc", "estimate", "merge loops"),
    ("long_critical", "clang", "estimate", "Do less inside it"),
    ("random_walks", "gcc", "at_least", "rand_r"),
    ("ordered_blocks", "gcc", "estimate", "schedule(static,1)"),
    ("opposite_transfers", "gcc", "at_least", "one order"),
    ("one_counter", "clang", "at_most", "True sharing"),
    ("spectrum-4096", "clang", "at_most", "atomic"),
    ("neighbour_lists", "clang", "at_least", "Allocate once"),
    ("column_work", "gcc", "at_least", "Allocate once"),
    ("trimmed_heap", "gcc", "estimate", "MALLOC_TRIM_THRESHOLD_"),
    ("first_touch", "clang", "at_most", "for the first time"),
    ("small_writes", "gcc", "estimate", "fewer system calls"),
    ("polling_pause", "clang", "estimate", "sleeps in"),
    ("short_steps-passive", "gcc", "estimate", "Unset OMP_WAIT_POLICY"),
    ("short_steps-passive", "clang", "estimate", "Unset OMP_WAIT_POLICY"),
    ("nested_rows", "gcc", "estimate", "OMP_MAX_ACTIVE_LEVELS=1"),
    ("one_long_loop-places", "clang", "estimate", "Unset OMP_PLACES"),
    ("short_steps-8", "gcc", "estimate", "OMP_NUM_THREADS=2"),
], ids=lambda value: value if " " not in value else "")
def test_the_fault_is_the_top_finding(bpf, name, compiler, bound, advice):
    case = BY_NAME[name]
    report = check_schema(record_case(name, compiler).report, "report")
    top = programs_findings(report)[0]

    check_ledger(report)
    assert (top["kind"], top["bound"]) == (case.kind, bound), report["findings"]
    assert case.is_at_fault(top), top
    assert advice in top["text"]
    assert top["places"][0] == {key: top[key] for key in ("function", "file", "line")}


def test_stores_to_one_line_are_no_finding(bpf):
    report = record_case("progress_marks", "gcc").report
    assert "sharing" not in [finding["kind"] for finding in report["findings"]]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_sound_program_is_told_what_one_recording_cannot_see(bpf, compiler):
    recording = record_case("escape_times", compiler)

    check_ledger(recording.report)
    assert programs_findings(recording.report) == []
    assert recording.report["findings"] or "One recording cannot see" in recording.text("report")


def test_a_busy_neighbour_is_unexplained(setup):
    command = [*ON_TWO_CPUS, *BY_NAME["escape_times"].command(setup.compiler,
                                                              BY_NAME["escape_times"].faulty)]
    with Job([*ON_TWO_CPUS, "sh", "-c", "while :; do :; done"]):
        report = record_unstolen(command, setup).report
    [finding] = report["findings"]

    assert finding["kind"] == "unexplained" and "Other load" in finding["text"]


def test_a_team_that_binding_made_small_names_the_binding():
    program = GCC.build("limited_speed_up.c")
    report = record_unstolen(["env", "-u", "OMP_NUM_THREADS", "taskset", "-c",
                              ON_TWO_CPUS[-1].partition(",")[0], program]).report
    top = programs_findings(report)[0]

    assert (top["kind"], top["bound"]) == ("setting", "at_most")
    assert "bound to one core" in top["text"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_one_thread_shows_what_limits_many(compiler):
    recording = record_shares([build("limited_speed_up.c", compiler)], threads=1)
    truth, report = recording.truth, recording.json("report", "--threads", 100)
    best = {row["threads"]: row["best_wall_s"] for row in report["projection"]}
    outside = recording.loss("outside")

    assert best[1] == pytest.approx(report["wall_s"])
    for threads in (2, 100, 256):
        assert best[threads] - outside == pytest.approx(truth["serial"] + truth["held"],
                                                        abs=0.06 * report["wall_s"])
    assert programs_findings(recording.report) == []
    assert [finding["kind"] for finding in report["findings"][:2]] == ["lock", "serial"]
    assert abs(report["findings"][0]["line"] - line_of("limited_speed_up.c", "the section")) <= 1
    assert "best case" in recording.text("report", "--threads", 100)


def test_a_shell_around_the_program_is_outside_its_ledger():
    recording = record_shares(["sh", "-c", f"sleep 0.2; {GCC.build('limited_speed_up.c')}; true"])
    report = recording.report

    check_ledger(report)
    assert recording.loss("outside") >= 0.19
    assert {finding["kind"] for finding in programs_findings(report)} >= {"lock", "serial"}
    assert recording.row("findings", kind="serial")["seconds"] == \
        pytest.approx(recording.truth["serial"] / 2, abs=0.03 * report["wall_s"])
