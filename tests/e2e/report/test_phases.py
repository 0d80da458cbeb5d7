"""--under, --delay, and the ways to write a function."""
import json
import re

import pytest

from harness import (CLANG_SHIM, GCC, ROOT, Recording, build, check_schema, line_of, ompbpf,
                     programs_findings, record, record_shares)

PROGRAM = "set_up_and_solve.cpp"
RELAX = re.compile(r"::relax$")


@pytest.mark.parametrize("setup", [GCC, CLANG_SHIM], ids=str)
def test_a_phase_has_its_own_wall_time_efficiency_and_findings(setup):
    recording = record_shares([setup.build(PROGRAM), 0.3], setup, policy="active")
    truth = recording.truth
    phase = check_schema(recording.json("report", "--under", "solve"), "report")
    uneven = truth["long half"] - truth["short half"]
    finding = programs_findings(phase)[0]

    assert programs_findings(recording.report)[0]["kind"] == "serial"
    assert phase["wall_s"] == pytest.approx(truth["solve"], rel=0.03)
    assert phase["efficiency"]["parallel"] == pytest.approx(
        (truth["long half"] + truth["short half"]) / 2 / truth["solve"], abs=0.03)
    assert phase["useful_s"] + sum(loss["seconds"] for loss in phase["losses"]) == \
        pytest.approx(phase["wall_s"], rel=1e-4)
    assert finding["kind"] == "imbalance"
    assert phase["states"]["barrier"] == pytest.approx(uneven, abs=0.03 * 2 * truth["solve"])
    assert finding["seconds"] == pytest.approx(uneven / 2, rel=0.2)
    assert phase["regions"][0]["blame"][0]["line"] == line_of(PROGRAM, "the relaxation")
    assert f"relax:{line_of(PROGRAM, 'the relaxation')} " in recording.text("report")

    # The worker is idle while the primary fills the grid, and that belongs to the phase.
    filling = recording.json("report", "--under", "fill")
    assert filling["states"]["idle"] == pytest.approx(filling["wall_s"] / 2, rel=0.1)
    # Inside a region, it is the primary's own part that counts.
    assert recording.json("report", "--under", "relax")["wall_s"] == \
        pytest.approx(truth["short half"], abs=0.03 * truth["solve"])


@pytest.mark.parametrize("arguments", [[], ["in a thread"]], ids=["main", "another"])
def test_work_before_a_threads_first_region_is_serial(arguments):
    late = record_shares([GCC.build("late_team.cpp"), *arguments], GCC)
    phase, top = late.json("report", "--under", "prepare"), programs_findings(late.report)[0]
    margin = 0.03 * late.report["wall_s"]

    assert phase["wall_s"] == pytest.approx(late.truth["prepare"], abs=margin)
    assert phase["efficiency"]["parallel"] == pytest.approx(0.5, abs=0.03)
    assert programs_findings(phase)[0]["kind"] == top["kind"] == "serial"
    assert top["function"] == "prepare"
    assert late.loss("serial") == pytest.approx(late.truth["prepare"] / 2, abs=margin)
    assert late.loss("blocked") <= margin
    for overload in ("the first overload", "the second overload"):
        assert f"prepare late_team.cpp:{line_of('late_team.cpp', overload)}" in \
            late.text("report", "--under", "prepare(int)")


@pytest.fixture(scope="module")
def recording():
    return record([GCC.build(PROGRAM), 0.1], GCC, policy="active")


@pytest.mark.any_load
def test_every_reader_takes_a_phase(recording):
    thread_seconds = sum(recording.json("report", "--under", "solve")["states"].values())
    folded = recording.folded("time", "--under", "solve")

    assert folded.seconds == pytest.approx(thread_seconds, abs=1e-4)
    assert folded.through(RELAX).seconds > 0 == folded.through("start").seconds
    for reader in (["flamegraph"], ["export", "-f", "speedscope"]):
        text = recording.text(*reader, "--under", "solve", "-o", "-")
        assert "relax" in text and "::fill" not in text
    events = json.loads(recording.text("export", "-f", "trace", "--under", "solve"))["traceEvents"]
    assert sum(event["dur"] for event in events if event.get("cat") == "state") / 1e6 == \
        pytest.approx(thread_seconds, abs=1e-3)
    assert "under solve" in recording.text("report", "--under", "solve")
    recording.text("locks", "--under", "solve")
    assert "start" not in recording.text("diff", "--under", "solve", recording.path)


@pytest.mark.any_load
def test_ranks_keep_their_blame_in_a_phase():
    kept = Recording(ROOT / "tests" / "data" / "format-1-mpi.data")

    for function in ("main", "chemistry"):
        waits, blame = (kept.folded(metric, "--under", function) for metric in ("wait", "blame"))
        assert 0 < blame.seconds == pytest.approx(waits.seconds, abs=1e-3)
        assert waits.seconds < kept.folded("wait").seconds or function == "main"


@pytest.mark.any_load
def test_every_option_takes_the_same_spellings(recording):
    (whole,) = {row["function"] for row in recording.report["functions"]
                if RELAX.search(row["function"])}
    first_line = recording.row("functions", function=whole)["line"]
    phase = recording.json("report", "--under", whole)["wall_s"]

    for name in ("relax", " RELAX ", "CartesianGrid::relax", "relax(double)",
                 whole.replace(" ", ""), f"relax {PROGRAM}:{first_line}",
                 f"{PROGRAM}:{first_line}", f"relax:{first_line}"):
        assert recording.json("report", "--under", name)["wall_s"] == phase, name
        assert recording.json("report", "--callers", name)["function"] == whole, name
        assert recording.json("annotate", "-s", name)["function"] == whole, name

    pragma = f"{PROGRAM}:{line_of(PROGRAM, 'the sweep')}"
    for name in ("Sweep", "sweep(double)", pragma, f"sweep {pragma}", f"sweep [parallel {pragma}]",
                 f"swe..{pragma[4:]}"):
        assert recording.json("report", "--region", name)["regions"] == recording.report["regions"]
    assert "--under" in ompbpf("report", "--region", "solve", recording.path, status=1).stderr
    assert "did you mean" in ompbpf("report", "--under", "elax", recording.path, status=1).stderr


@pytest.mark.any_load
def test_a_long_name_loses_its_templates_and_not_its_end(recording):
    text = recording.text("report")

    assert re.search(r"  (\w+::)*relax +set_up_and_solve.cpp:\d+\n", text)


@pytest.mark.any_load
def test_a_fortran_procedure_needs_no_module():
    solver = record([build("fortran_solver.f90")])
    name = next(row["function"] for row in solver.report["functions"] if "::" in row["function"])

    assert solver.json("report", "--callers", name.split("::")[-1].upper())["function"] == name


@pytest.mark.parametrize("setup", [GCC, CLANG_SHIM], ids=str)
def test_a_delay_leaves_out_the_start(setup):
    recording = record_shares([setup.build(PROGRAM), 0.4], setup, policy="active",
                              options=["--delay", "0.45", "--locks"])

    assert "start" not in recording.folded().frames
    assert recording.json("report", "--under", "solve")["wall_s"] == \
        pytest.approx(recording.truth["solve"], rel=0.03)
    assert recording.report["exit"]["status"] == 0
    assert not any("lock" in note for note in recording.report["notes"])


@pytest.mark.any_load
def test_a_command_that_ends_within_the_delay_keeps_its_status():
    recording = record(["sh", "-c", "exit 3"], options=["--delay", "600"], status=3)

    assert "before the --delay" in recording.stderr
