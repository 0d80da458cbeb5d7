"""What a profile of tests/programs/lopsided.h has to show, however it was built or started."""
import re
from pathlib import Path

import pytest

from .commands import Job, parse_truth, run, wait_until
from .paths import OMPBPF, scratch_folder
from .programs import line_of
from .recording import Recording
from .requirements import require_bpf

# Many ticks for each step of the workload, so that short runs give close figures.
HZ = 4999


def region_frame():
    line = line_of("lopsided.h", "the lopsided region")
    return re.compile(rf"^solve \[parallel (.*/)?lopsided.h:{line}\]$")


def strip(program):
    """Moves a program's symbols to PROGRAM.debug, which it then links to. Returns program."""
    run(["objcopy", "--only-keep-debug", "--compress-debug-sections", program, f"{program}.debug"])
    run(["objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program])
    return program


def behind_the_collectors_back(script):
    """A command for `record` that stops the recorder while a shell script runs."""
    return ["sh", "-c", f"kill -STOP $PPID; {script}; kill -CONT $PPID", "sh"]


def record_running(jobs, pids=None):
    """Attaches to jobs that wait for a line, and lets each run to its end in turn."""
    require_bpf()
    path = scratch_folder() / "ompbpf.data"
    pids = ",".join(map(str, pids or [job.pid for job in jobs]))
    with Job([OMPBPF, "record", "-F", HZ, "-o", path, "-p", pids]) as recorder:
        # Once it has attached, the recorder waits for samples in poll().
        wait_until(lambda: path.exists() and
                   "poll" in Path(f"/proc/{recorder.pid}/wchan").read_text())
        truths = [parse_truth(job.finish(input="\n").stdout) for job in jobs]
        return Recording(path, recorder.finish()), truths


def check(recording, *callers, truth=None, pid=None):
    """Compares regions, stacks and blame with the program's own timing."""
    truth = truth or recording.truth
    options = ["--pid", pid] if pid else []
    stacks = recording.folded("time", *options)
    blame = recording.folded("blame", *options)
    path = (*callers, "lopsided")
    region = region_frame()

    def close_to(seconds):
        return pytest.approx(seconds, abs=0.04 * (truth["solve"] + truth["prepare"]) + 4 / HZ)

    assert stacks.through(*path, region, "heavy").seconds == close_to(truth["heavy"]), stacks
    assert stacks.through(*path, region, "light").seconds == close_to(truth["light"]), stacks
    assert stacks.through(*path, "prepare").seconds == close_to(truth["prepare"]), stacks
    assert blame.through(*path, "prepare").seconds == close_to(truth["prepare"]), blame
    # The other thread also waits for it if that one is still at the fork, for want of a CPU.
    blamed = blame.through(*path, region, "heavy").seconds
    assert blamed == close_to(min(max(blamed, truth.get("waited for heavy", 0)), truth["heavy"]))
    assert stacks.share("[truncated]") + stacks.share("[unknown]") <= 0.005, stacks
