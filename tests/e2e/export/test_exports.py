"""Each export is read by the tool that it is meant for, and adds up to what the report says."""
import collections
import json
import os
import pty
import re
import resource
import shutil
import signal
from pathlib import Path

import jsonschema
import pytest

from harness import (OMPBPF, ROOT, Job, line_of, ompbpf, require_root, require_tool, run,
                     scratch_folder)
from harness.samples import large_profile, three_phases, written

pytestmark = pytest.mark.any_load

SOURCE = "three_phases.c"
SOLVE_LINE = line_of(SOURCE, "solve's region")
SOLVE = f"solve [parallel {SOURCE}:{SOLVE_LINE}]"
WAITS = ("barrier", "taskwait", "lock", "idle")
MICROSECOND = 1e-6


def installed(path):
    if not Path(path).exists():
        pytest.skip(f"needs {path}: run `make deps`")
    return Path(path)


def reported(states, metric):
    names = {"time": states, "work": ["work"], "wait": WAITS, "blame": WAITS}[metric]
    return sum(states[name] for name in names)


@pytest.fixture
def recording():
    return three_phases()


@pytest.fixture
def small():
    return large_profile(threads=4, seconds=1, hz=100)


@pytest.mark.parametrize("metric", ["time", "work", "wait", "blame"])
def test_flamegraph_pl_reads_folded_stacks_with_the_reports_total(recording, metric):
    script = installed("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
    drawn = run(["perl", script], input=recording.text("export", "-f", "folded", "-m", metric))

    total = re.search(r"<title>all \(([\d,]+) samples", drawn.stdout)[1].replace(",", "")
    assert drawn.stderr == ""
    assert int(total) * MICROSECOND == pytest.approx(
        reported(recording.report["states"], metric), abs=MICROSECOND)


def test_waits_are_leaves_and_blame_is_on_their_causes(recording):
    wait, blame = recording.folded("wait"), recording.folded("blame")

    assert wait.through("main", SOLVE).ending_in("[barrier]").seconds > 0.1
    assert wait.ending_in(re.compile(r"^\[lock .*bins")).seconds > 0.05
    assert blame.through("main", SOLVE).ending_in("relax_boundary").seconds > 0.1
    assert not blame.frames & {"[barrier]", "[idle]"}


def test_runtime_frames_are_shown_only_on_request(recording):
    plain, whole = recording.folded(), recording.folded("time", "--runtime-frames")

    assert not [frame for frame in plain.frames if "kmp" in frame]
    assert [frame for frame in whole.frames if "kmp" in frame]
    assert whole.seconds == pytest.approx(plain.seconds, abs=MICROSECOND)


@pytest.mark.parametrize("option", ["--thread=1", "--region=solve", "--time=0.1:0.3"])
def test_filters_narrow_an_export_as_they_do_the_report(recording, option):
    expected = reported(recording.json("report", option)["states"], "time")

    assert 0 < expected < 0.9 * recording.thread_seconds
    assert recording.folded("time", option).seconds == pytest.approx(expected, abs=MICROSECOND)
    slices = trace_slices(recording, "state", option)
    assert sum(each["dur"] for each in slices) * MICROSECOND == pytest.approx(
        expected, abs=len(slices) * MICROSECOND)


def pprof(path, *options):
    result = run([require_tool("go"), "tool", "pprof", "-unit=ns", *options, path],
                 env={"HOME": scratch_folder()})
    assert result.stderr == ""
    return result.stdout


def pprof_seconds(path, *options):
    top = pprof(path, "-top", "-nodefraction=0", *options)
    return int(re.search(r"accounting for (\d+)ns", top)[1]) / 1e9


def test_pprof_has_every_metric_and_label_with_the_reports_totals(recording):
    path = written(recording, "app.pb.gz", "export", "-f", "pprof", "-m", "wait")
    report = recording.report
    worker = recording.row("threads", thread_num=1)
    solve = recording.row("regions", function="solve")

    assert pprof_seconds(path) == pytest.approx(reported(report["states"], "wait"))
    for metric in ("time", "work", "blame"):
        assert pprof_seconds(path, f"-sample_index={metric}") == pytest.approx(
            reported(report["states"], metric))
    assert pprof_seconds(path, "-sample_index=cpu") == pytest.approx(
        recording.folded("cpu").seconds, abs=MICROSECOND)
    for label, seconds in [("state=^barrier$", report["states"]["barrier"]),
                           (f"thread= {worker['tid']} ", reported(worker["states"], "time")),
                           ("region=^solve ", reported(solve["states"], "time"))]:
        assert pprof_seconds(path, "-sample_index=time", f"-tagfocus={label}") == pytest.approx(
            seconds), label


def test_pprof_has_lines_and_inlining(recording):
    path = written(recording, "app.pb.gz", "export", "-f", "pprof")
    body, call = (line_of(SOURCE, f"the stencil's {what}") for what in ("line", "call"))

    traces = pprof(path, "-traces", "-lines")
    assert re.search(rf"stencil \S*{SOURCE}:{body} \(inline\)\n +relax_rows \S*{SOURCE}:{call}\n"
                     rf" +{re.escape(SOLVE)}", traces), traces


@pytest.mark.parametrize("metric", ["time", "wait"])
def test_speedscope_has_a_valid_profile_for_each_thread(recording, metric):
    schema = installed(ROOT / "deps/unpacked/speedscope/dist/release/file-format-schema.json")
    document = json.loads(recording.text("export", "-f", "speedscope", "-m", metric))

    jsonschema.validate(document, json.loads(schema.read_text()))
    seconds = {int(each["name"].split()[1]): sum(each["weights"]) / 1e9
               for each in document["profiles"]}
    assert seconds == pytest.approx({thread["tid"]: reported(thread["states"], metric)
                                     for thread in recording.report["threads"]})
    names = [frame["name"] for frame in document["shared"]["frames"]]
    stacks = {tuple(names[index] for index in sample)
              for each in document["profiles"] for sample in each["samples"]}
    assert stacks == set(recording.folded(metric).weights)


def trace_slices(recording, category, *options):
    events = json.loads(recording.text("export", "-f", "trace", *options))["traceEvents"]
    return [event for event in events if event.get("cat") == category]


def test_trace_slices_nest_and_add_up_for_each_thread(recording):
    events = json.loads(recording.text("export", "-f", "trace"))["traceEvents"]
    named = {event["tid"] for event in events if event["name"] == "thread_name"}

    assert named == {thread["tid"] for thread in recording.report["threads"]}
    for thread in recording.report["threads"]:
        slices = [each for each in events if each["ph"] == "X" and each["tid"] == thread["tid"]]
        open_ends, seconds = [], collections.Counter()
        for each in sorted(slices, key=lambda each: each["ts"]):
            open_ends = [end for end in open_ends if end > each["ts"]]
            assert len(open_ends) <= (each["cat"] == "state")
            assert all(each["ts"] + each["dur"] <= end for end in open_ends)
            open_ends.append(each["ts"] + each["dur"])
            seconds[each["name"]] += each["dur"] * MICROSECOND
        assert {state: seconds[state] for state in thread["states"]} == pytest.approx(
            thread["states"], abs=len(slices) * MICROSECOND)


def test_trace_has_slices_for_regions(recording):
    slices = [each for each in trace_slices(recording, "region") if each["name"] == SOLVE]

    assert sum(each["dur"] for each in slices) * MICROSECOND == pytest.approx(
        reported(recording.row("regions", function="solve")["states"], "time"),
        abs=len(slices) * MICROSECOND)


@pytest.mark.parametrize("arguments, status, message", [
    (["export"], 2, "choose a format"),
    (["export", "-f", "pdf"], 2, "unknown format 'pdf'"),
    (["export", "-f", "trace", "-m", "blame"], 2, "a trace shows thread time"),
    (["flamegraph", "-m", "speed"], 2, "unknown metric 'speed'"),
    (["flamegraph", "another.data"], 1, "cannot read another.data"),
    (["flamegraph", "-m", "event"], 1, "record -e"),
    (["flamegraph", "--region", "nowhere"], 1, "no region matches"),
    (["flamegraph", "-o", "missing/app.svg"], 1, "No such file or directory"),
    (["flamegraph", "-o", "."], 1, "Is a directory"),
    (["flamegraph", "-o", "/dev/full"], 1, "No space left on device"),
])
def test_a_mistake_gets_a_message_and_leaves_no_file(small, arguments, status, message):
    folder = scratch_folder()
    result = ompbpf(*arguments, small.path, status=status, cwd=folder)

    assert message in result.stderr
    assert result.stdout == ""
    assert list(folder.iterdir()) == []


def test_a_failed_write_keeps_the_earlier_file(small):
    path = scratch_folder() / "app.svg"
    path.write_text("earlier")

    result = ompbpf("flamegraph", "-o", path, small.path, status=1,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert "File too large" in result.stderr
    assert [(each, each.read_text()) for each in path.parent.iterdir()] == [(path, "earlier")]


def test_an_interrupted_export_leaves_no_partial_file():
    profile = large_profile(threads=128, seconds=600, hz=25)
    folder = scratch_folder()

    with Job([OMPBPF, "export", "-f", "trace", "-o", "app.json", profile.path], cwd=folder) as job:
        while not any(each.stat().st_size for each in folder.iterdir()):
            assert job.process.poll() is None
        job.process.terminate()
        status = job.finish(None).returncode
    # On a stalled machine the export may finish first.
    assert (status, os.listdir(folder)) in [(-signal.SIGTERM, []), (0, ["app.json"])]


def test_the_profile_is_never_overwritten(small):
    profile = Path(shutil.copy(small.path, scratch_folder()))
    link = profile.with_name("link")
    link.symlink_to(profile.name)

    for output in (profile, link):
        result = ompbpf("export", "-f", "folded", "-o", output, profile, status=1)
        assert "is the profile being read" in result.stderr
    with profile.open() as stream:
        result = ompbpf("export", "-f", "folded", "-o", profile, "-", stdin=stream, status=1)
        assert "is the profile being read" in result.stderr
    assert profile.read_bytes() == small.path.read_bytes()


def test_links_and_devices_stay_what_they_are(small):
    expected = small.text("export", "-f", "folded")
    link = scratch_folder() / "link"
    link.symlink_to("target")

    assert small.text("export", "-f", "folded", "-o", "/dev/stdout") == expected
    assert small.text("export", "-f", "folded", "-o", link) == ""
    assert link.is_symlink() and link.with_name("target").read_text() == expected


def test_a_terminal_is_spared_the_picture(small):
    folder = scratch_folder()
    controller, terminal = pty.openpty()
    try:
        result = ompbpf("flamegraph", small.path, stdout=terminal, cwd=folder)
    finally:
        os.close(terminal)
        os.close(controller)

    assert "wrote ompbpf.svg" in result.stderr
    assert (folder / "ompbpf.svg").read_text() == small.text("flamegraph")


def test_under_sudo_the_output_is_written_with_the_callers_rights(small, user):
    require_root()
    profile = user.copy(small.path)
    forbidden = scratch_folder() / "app.svg"

    ompbpf("flamegraph", "-o", user.home / "app.svg", profile, env=user.sudo_env)
    assert (user.home / "app.svg").stat().st_uid == user.uid
    result = ompbpf("flamegraph", "-o", forbidden, profile, env=user.sudo_env, status=1)
    assert "Permission denied" in result.stderr
    assert not forbidden.exists()
