"""The report's command line, on one real recording."""
import pytest
from harness import CLANG_SHIM, OMPBPF, line_of, ompbpf, programs_findings, record_unstolen, run


@pytest.fixture(scope="module")
def recording():
    return record_unstolen([CLANG_SHIM.build("all_states.c"), 0.5], CLANG_SHIM, policy="passive")


def test_the_text_fits_and_puts_the_findings_before_the_tables(recording):
    text = recording.text("report", "--all")
    assert max(map(len, text.splitlines())) <= 100
    sections = ["Thread time by state", "Effective threads", "Serial time", "Efficiency",
                "Fix first", "\nRegions", "\nFunctions", "\nThreads"]
    assert sorted(sections, key=text.index) == sections


@pytest.mark.parametrize("no_color, coloured", [(None, True), ("1", False)])
def test_colour_needs_a_terminal_and_no_objection(recording, no_color, coloured):
    on_a_terminal = ["script", "-qec", f"{OMPBPF} report {recording.path}", "/dev/null"]
    text = run(on_a_terminal, env={"TERM": "xterm", "NO_COLOR": no_color}).stdout
    assert ("\033[" in text) == coloured
    assert "\033" not in recording.text("report")


def test_time_ranges_make_up_the_whole(recording):
    early, late = (recording.json("report", "--time", span) for span in (":0.2", "0.2:"))
    assert early["wall_s"] == pytest.approx(0.2)
    assert {state: early["states"][state] + late["states"][state] for state in early["states"]} == \
        pytest.approx(recording.report["states"])
    assert {row["calls"] for row in late["regions"]} == {None}


def test_a_thread_filter_keeps_that_thread(recording):
    worker = recording.json("report", "--thread", "1")
    assert worker["states"] == recording.row("threads", thread_num=1)["states"]


def test_a_region_filter_keeps_that_region(recording):
    uneven = recording.row("regions", function="uneven")
    report = recording.json("report", "--region", f"all_states.c:{uneven['line']}")
    assert report["regions"] == [uneven]
    assert report["states"] == uneven["states"]
    assert [finding["kind"] for finding in programs_findings(report)] == ["imbalance"]


def test_callers_and_callees(recording):
    callers = recording.json("report", "--callers", "straggler")["callers"]
    assert [(row["function"], row["line"]) for row in callers] == \
        [("uneven", line_of("all_states.c", "straggler(seconds * 3 / 4)"))]
    view = recording.json("report", "--callees", "uneven")
    assert {row["function"] for row in view["callees"][:2]} == {"straggler", "[barrier]"}
    assert view["self_s"] + sum(row["seconds"] for row in view["callees"]) == \
        pytest.approx(recording.row("functions", function="uneven")["total_s"])


@pytest.mark.parametrize("options, status, message", [
    (["--region", "nowhere"], 1, "no region matches 'nowhere'"),
    (["--callers", "nobody"], 1, "no samples in a function named 'nobody'"),
    (["--callers", "traggle"], 1, "did you mean 'straggler'?"),
    (["--time", "60:"], 1, "the time range is empty"),
    (["--time", "2:1"], 2, "--time takes FROM:TO"),
    (["--pid", "me"], 2, "--pid takes numbers"),
])
def test_a_bad_filter_is_explained(recording, options, status, message):
    result = ompbpf("report", *options, recording.path, status=status)
    assert message in result.stderr
    assert result.stdout == ""
