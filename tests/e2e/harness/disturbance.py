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
_ATTEMPTS = 4

# Each measurement that was disturbed, as a line for pytest's summary.
retries = []
never_quiet = []
_last_was_quiet = True


def _machine_seconds():
    """Two running totals over all CPUs: time stolen, and time used by others than our children."""
    idle, iowait, _, _, stolen = (int(ticks) / os.sysconf("SC_CLK_TCK")
                                  for ticks in Path("/proc/stat").read_text().split()[4:9])
    ours = sum(usage.ru_utime + usage.ru_stime for usage in
               map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)))
    return stolen, os.cpu_count() * time.monotonic() - idle - iowait - stolen - ours


def _measure_once(measure):
    """Returns measure's result, and the share of the program's time that the machine took."""
    schedstats = scratch_folder() / "schedstats"
    start, before = time.monotonic(), _machine_seconds()
    result = measure({"TRUTH_SCHEDSTATS": schedstats})
    stolen, others = (now - then for now, then in zip(_machine_seconds(), before))
    capacity = os.cpu_count() * (time.monotonic() - start)

    assert schedstats.exists(), "the program has to include truth.h, and end by exit()"
    threads = [line.split() for line in schedstats.read_text().splitlines()]
    ran, queued = (sum(int(thread[column]) for thread in threads) / 1e9 for column in (0, 1))
    return result, stolen / capacity + max(min(queued, others), 0) / (ran + queued)


def on_a_quiet_machine(measure):
    """The result of the first measure(env) that was not disturbed, or else of the last one.

    measure runs a program that includes truth.h, with env added to its environment. An exception
    is never retried, and no result is looked at here.
    """
    global _last_was_quiet
    test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]
    # While the machine stays busy, retries only cost time.
    for retries_left in reversed(range(_ATTEMPTS if _last_was_quiet else 1)):
        result, lost_share = _measure_once(measure)
        _last_was_quiet = lost_share <= _MOST_LOST_SHARE
        if _last_was_quiet:
            break
        (retries if retries_left else never_quiet).append(f"{lost_share:4.0%} lost: {test}")
    return result
