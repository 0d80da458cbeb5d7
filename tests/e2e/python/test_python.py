"""Python's frames, lines and lock. `make test-python` repeats these with other versions."""
import functools
import os
import re
import shutil
from pathlib import Path

import pytest
from pytest import approx

from harness import (Job, attach, build, check_schema, line_of, programs_findings, record,
                     record_unstolen, sampler, scratch_folder, source_path)

SCRIPT = source_path("timed_script.py")
SHARED = ["-shared", "-fPIC"]
REGION = re.compile(r"\[parallel ")
POINTS = 0.03
PYTHONS = os.environ.get("OMPBPF_PYTHONS", "/usr/bin/python3").split()
PACKAGE = """
class Model:
    def fit(self, kernels, length):
        self._solve(kernels, length)

    def _solve(self, kernels, length):
        kernels.lopsided(length)
"""


@pytest.fixture(scope="module", params=PYTHONS, ids=lambda path: Path(path).name)
def python(request):
    if request.param == "libpython":
        return build("embedded.c", flags=["-l:libpython3.11.so.1.0"], openmp=False)
    return request.param


def frame(function, file="timed_script.py"):
    return f"{function} [python {file}]"


def line(comment):
    return line_of("timed_script.py", comment)


def command(python, scenario, flags=()):
    return [python, SCRIPT, scenario, build("kernels.c", flags=[*SHARED, *flags], name="libk.so")]


@functools.cache
def recording_of(python, scenario):
    # Under perf, a call that is stalled as it begins counts as its caller's: see docs/python.md.
    # The recorder's first look-ups would stall the first one.
    return record_unstolen(command(python, scenario), env={
        "OMP_PROC_BIND": "true", "SETTLE_SECONDS": 0.35 if sampler.is_perf() else None})


def on_main_thread(recording):
    return recording.folded("time", "--thread", recording.report["processes"][0]["pid"])


def test_each_function_has_its_own_time(python):
    recording = recording_of(python, "phases")
    stacks = on_main_thread(recording)

    assert {name: stacks.through(frame("phases"), frame(name)).seconds
            for name in recording.truth} == \
        approx(recording.truth, abs=POINTS * recording.report["wall_s"])
    check_schema(recording.report, "report")


def test_workers_and_their_idleness_are_under_the_python_line(python):
    recording = recording_of(python, "phases")
    margin = POINTS * recording.report["wall_s"]

    assert recording.folded().through(frame("in_parallel"), "spread", REGION).seconds == \
        approx(2 * recording.truth["in_parallel"], abs=2 * margin)
    assert recording.folded("blame").through(frame("nap")).seconds == \
        approx(recording.truth["nap"], abs=margin)
    assert recording.row("regions", function="spread")["line"] == \
        line_of("kernels.c", "the even region")


def test_python_and_native_frames_are_in_order(python):
    recording = recording_of(python, "phases")
    inner = recording.folded().through(frame("called_back"))
    loop = re.compile("^_PyEval_EvalFrameDefault")

    assert inner.share(frame("<module>"), frame("timed"), frame("through_native_code"), "call_back",
                       frame("called_back")) == 1
    assert inner.share(loop) == 0
    assert recording.folded("time", "--runtime-frames").through(frame("called_back")).share(
        loop, frame("through_native_code"), "call_back", loop, frame("called_back")) >= 0.9


def test_interpreted_code_is_serial_at_its_line(python):
    top = programs_findings(recording_of(python, "mostly_serial").report)[0]

    assert (top["kind"], top["function"], top["line"]) == \
        ("serial", "interpret", line("the slow line"))
    assert top["file"] == str(SCRIPT)
    assert "array operations" in top["text"] and "team" not in top["text"]


def test_a_sleep_is_a_finding_even_with_no_team(python):
    top = programs_findings(recording_of(python, "mostly_asleep").report)[0]

    assert (top["kind"], top["function"]) == ("blocked", "nap")


def test_a_pool_of_processes_lasts_as_long_as_its_parent(python):
    recording = recording_of(python, "in_a_pool")
    report = recording.report

    assert float(re.search(r"Effective threads +(\S+)", recording.text("report"))[1]) == \
        approx(report["states"]["work"] / report["wall_s"], rel=POINTS)
    assert recording.loss("outside") <= POINTS * report["wall_s"]


def test_a_stripped_librarys_region_is_named_by_its_caller_and_its_finding_by_the_script(python):
    packages = scratch_folder() / "site-packages"
    packages.mkdir()
    (packages / "package.py").write_text(PACKAGE)
    recording = record_unstolen(command(python, "through_a_library", ["-s"]),
                                env={"PYTHONPATH": packages})
    top = programs_findings(recording.report)[0]
    region = recording.report["regions"][0]

    assert (top["kind"], top["function"], top["line"]) == \
        ("imbalance", "through_a_library", line("the call of the library"))
    assert re.search(r"package's (Model\.)?fit", top["text"])
    assert all(place["file"] == str(SCRIPT) for place in top["places"])
    assert region["function"].endswith("_solve") and region["file"].endswith("package.py")
    assert (region["line"], region["team_size"]) == (7, 2)
    assert sum(region["states"].values()) == approx(2 * region["wall_s"], rel=POINTS)


def test_the_gil_is_a_lock_with_a_holder(python):
    recording = recording_of(python, "gil_in_a_loop")
    lock, = check_schema(recording.json("locks"), "locks")["locks"]
    top, *others = programs_findings(recording.report)

    assert (lock["name"], lock["kind"]) == ("GIL", "gil")
    assert lock["wait_s"] == approx(recording.truth["waited"],
                                    abs=POINTS * recording.thread_seconds)
    assert recording.folded("blame").through("use_objects").seconds >= 0.85 * lock["wait_s"]
    assert top["kind"] == "lock" and "the GIL" in top["text"]
    assert "lock" not in [finding["kind"] for finding in others]


def test_threads_and_children_have_their_frames(python):
    recording = recording_of(python, "threads_and_children")
    stacks = recording.folded()

    assert {name: stacks.through(frame(name)).seconds for name in recording.truth} == \
        approx(recording.truth, abs=POINTS * recording.report["wall_s"] + 0.02)


@pytest.mark.any_load
def test_an_attached_script_has_its_frames_even_where_it_sleeps(python):
    with Job(command(python, "until_killed")) as job:
        job.wait_for()
        recording = attach(job.pid, 0.5)
    stacks = recording.folded()

    assert stacks.share(frame("doze")) == approx(0.5, abs=0.05)
    assert stacks.share(frame("until_killed"), frame("interpret")) == approx(0.5, abs=0.05)


def test_brief_calls_are_not_mixed_up(python):
    regions = recording_of(python, "back_and_forth").folded().through(REGION)

    assert regions.share(frame("back_and_forth")) >= 0.9
    assert regions.share(frame("first_brief")) <= 0.01


def test_code_that_takes_the_address_of_other_code_has_its_own_name(python):
    stacks = on_main_thread(recording_of(python, "passing_code"))
    odd, even = (stacks.through(frame(name, "<string>")) for name in ("odd", "even"))

    assert odd.share(frame("interpret")) == 0 and even.share(REGION) <= 0.01
    assert min(odd.seconds, even.seconds) >= 0.1


@pytest.mark.only_bpf("a stack whose root cannot be read")
@pytest.mark.any_load
def test_a_very_deep_stack_keeps_its_innermost_frames(python):
    stacks = record(command(python, "very_deep")).folded().through(frame("interpret"))

    assert stacks.seconds >= 0.15
    assert stacks.share(re.compile(r"^\[(more python frames|truncated)\]"), frame("descend")) == 1


def test_generated_functions_are_separate_regions_with_names_from_a_perf_map(python):
    recording = record_unstolen(command(python, "generated_loops"))
    os.remove(f"/tmp/perf-{recording.truth['pid']:.0f}.map")
    regions = [row for row in recording.report["regions"] if row["function"] == "generated_loops"]

    assert [row["line"] for row in regions] == [line("the call of generated code")] * 2
    assert [row["wall_s"] for row in regions] == approx([0.3, 0.1], abs=0.03)
    assert recording.folded().through("jitted first").seconds == approx(0.2, abs=0.06)


def test_a_resting_runtimes_workers_are_no_loss():
    libraries = [build("kernels.c", compiler, SHARED, name=f"lib{compiler}.so")
                 for compiler in ("gcc", "clang")]
    recording = record_unstolen([PYTHONS[0], SCRIPT, "one_runtime_then_another", *libraries])
    second_half = recording.json("report", "--time", f"{recording.report['wall_s'] - 0.35}:"
                                                     f"{recording.report['wall_s'] - 0.05}")

    assert [row["team_size"] for row in recording.report["regions"]] == [2, 2]
    assert second_half["states"]["idle"] == 0
    assert second_half["efficiency"]["parallel"] >= 0.97
    assert "of 2\n" in recording.text("report")


@pytest.mark.any_load
def test_an_unknown_version_keeps_its_c_frames_and_gets_a_note():
    known = Path("/usr/bin/python3").read_bytes()
    later = scratch_folder() / "python3"
    shutil.copy("/usr/bin/python3", later)
    later.write_bytes(known.replace(b"\0Py_Version\0", b"\0Py_Versioo\0")
                      .replace(b"\0Py_NewRef\0", b"\0Py_NewReg\0"))
    recording = record([later, "-c", "for i in range(3000000): pass"], env={"PYTHONHOME": "/usr"})

    assert "CPython 3.10 to 3.14" in " ".join(recording.report["notes"])
    assert recording.folded().share("_PyEval_EvalFrameDefault") > 0.5
