"""Regions get their source names, and the workers' time lands under the code that opened them."""
import re

import pytest

from harness import line_of, record_unstolen

CALLER = re.compile("^(often|seldom)$")
OUTSIDE_THE_BODY = re.compile(r"^\[(barrier|runtime|idle)\]$")


def region_frame(function, source, marker):
    return re.compile(rf"^{function} \[parallel (.*/)?{source}:{line_of(source, marker)}\]$")


def worker_stacks(recording, metric="time"):
    workers = [thread["tid"] for thread in recording.report["threads"]
               if thread["openmp"] and thread["tid"] != thread["pid"]]
    return recording.folded(metric, "--thread", ",".join(map(str, workers)))


@pytest.mark.parametrize("region_seconds", [5e-3, 30e-6], ids=["5ms", "30us"])
def test_workers_land_under_each_caller(setup, region_seconds):
    # 2,500 ticks in the body put 4 points at 4.6 sigma.
    recording = record_unstolen([setup.build("two_callers.c"), region_seconds, 0.6], setup, hz=4999)
    workers = worker_stacks(recording)
    region = region_frame("solve", "two_callers.c", "#pragma omp parallel")
    in_body = workers.without(OUTSIDE_THE_BODY)

    assert recording.report["processes"][0]["source"] == setup.source
    for caller in ("often", "seldom"):
        expected = recording.truth[caller] / sum(recording.truth.values())
        assert in_body.share("main", caller, region) == pytest.approx(expected, abs=0.04), workers
    # On a busy machine a new thread waits for its first CPU, and until then has no stack.
    assert workers.without("[idle]").without("[thread start]").share("main", CALLER, region) >= 0.99
    assert recording.complete_share >= 0.995


@pytest.fixture(scope="module")
def named_regions(setup):
    return record_unstolen([setup.build("region_names.c")], setup, hz=4999)


def test_five_loops_in_one_function_are_five_regions(named_regions):
    regions = [row for row in named_regions.report["regions"] if row["function"] == "five_loops"]
    expected = {line_of("region_names.c", f"/* loop {number} */"):
                named_regions.truth[f"loop {number}"] for number in range(1, 6)}
    tolerance = 0.03 * sum(named_regions.truth.values())

    assert len(regions) == 5
    assert all(row["file"].endswith("region_names.c") for row in regions)
    assert {row["line"]: row["wall_s"] for row in regions} == pytest.approx(expected, abs=tolerance)


def test_a_body_that_is_only_a_tail_call_is_still_its_region(named_regions):
    region = region_frame("only_a_call", "region_names.c", "/* tail call */")
    row = named_regions.row("regions", line=line_of("region_names.c", "/* tail call */"))

    assert row["function"] == "only_a_call"
    assert row["wall_s"] == pytest.approx(named_regions.truth["tail call"], rel=0.1)
    assert named_regions.folded().through("kernel").share("main", region, "kernel") >= 0.99


def test_no_output_shows_a_compilers_name_for_a_body(named_regions):
    for command in (["report"], ["report", "--json"], ["flamegraph", "-o", "-"],
                    ["export", "-f", "folded", "-o", "-"]):
        text = named_regions.text(*command)
        assert "five_loops" in text
        assert not re.search(r"omp_outlined|_omp_fn", text), command
