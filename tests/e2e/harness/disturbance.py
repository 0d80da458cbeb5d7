"""The one way to measure again: on evidence from the kernel that the machine was disturbed.

The evidence is the time that the hypervisor stole, and the time that the program waited for a CPU
while other processes ran. Waiting for ompbpf, or for the program's own threads, is no excuse.
"""
import os
import resource
import time
from pathlib import Path

from .paths import scratch_folder

_MOST_LOST_SHARE = 0.03
# A stolen CPU stalls the whole team, and the run also holds the recorder's start.
_MOST_STOLEN_SHARE = 0.015
# /proc/stat counts in steps, so a single one can stand for almost no time.
_STEP_S = 1 / os.sysconf("SC_CLK_TCK")
# A host is busy for a minute or so at a time, so retries are limited by time and not by number.
_MOST_SECONDS_FOR_ONE = 30
_RETRY_SECONDS = float(os.environ.get("OMPBPF_RETRY_SECONDS", 120))
_spent_seconds = 0

# Each measurement that was disturbed, as a line for pytest's summary.
retries = []
never_quiet = []


def _machine_seconds():
    """Two running totals over all CPUs: time stolen, and time used by others than our children."""
    idle, iowait, _, _, stolen = (int(steps) * _STEP_S
                                  for steps in Path("/proc/stat").read_text().split()[4:9])
    ours = sum(usage.ru_utime + usage.ru_stime for usage in
               map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)))
    return stolen, os.cpu_count() * time.monotonic() - idle - iowait - stolen - ours


def _measure_once(measure, steal_only):
    """Returns the disturbance as a multiple of its limit and in words, and measure's result."""
    schedstats = scratch_folder() / "schedstats"
    start, before = time.monotonic(), _machine_seconds()
    result = measure({"TRUTH_SCHEDSTATS": schedstats})
    stolen, others = (now - then for now, then in zip(_machine_seconds(), before))
    lost_share = max(stolen - _STEP_S, 0) / (os.cpu_count() * (time.monotonic() - start))
    disturbances = [(lost_share / _MOST_STOLEN_SHARE, f"{lost_share:4.0%} stolen")]

    if not steal_only:
        assert schedstats.exists(), "the program has to include truth.h, and end by exit()"
        threads = [line.split() for line in schedstats.read_text().splitlines()]
        ran, queued = (sum(int(thread[column]) for thread in threads) / 1e9 for column in (0, 1))
        lost_share += max(min(queued, others), 0) / (ran + queued)
        disturbances.append((lost_share / _MOST_LOST_SHARE, f"{lost_share:4.0%} lost"))
    return *max(disturbances), result


def _is_worth_a_retry(severity):
    """The less time is left, the worse it must be. So mild noise leaves time for a bad spell."""
    return severity * (_RETRY_SECONDS - _spent_seconds) > _RETRY_SECONDS


def on_a_quiet_machine(measure, steal_only=False):
    """The result of the first measure(env) that was not disturbed, or else the least disturbed.

    measure runs a program that includes truth.h, with env added to its environment. An exception
    is never retried, and no result is looked at here.
    """
    global _spent_seconds
    test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]
    deadline = time.monotonic() + _MOST_SECONDS_FOR_ONE
    severity, words, result = _measure_once(measure, steal_only)
    while _is_worth_a_retry(severity) and (start := time.monotonic()) < deadline:
        retries.append(f"{words}: {test}")
        again = _measure_once(measure, steal_only)
        _spent_seconds += time.monotonic() - start
        if again[0] < severity:
            severity, words, result = again
    if severity > 1:
        never_quiet.append(f"{words}: {test}")
    return result
