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
# A host is busy for a minute or so at a time, so retries are limited by time and not by number.
_MOST_SECONDS_FOR_ONE = 30
_spare_seconds = float(os.environ.get("OMPBPF_RETRY_SECONDS", 150))

# Each measurement that was disturbed, as a line for pytest's summary.
retries = []
never_quiet = []


def _machine_seconds():
    """Two running totals over all CPUs: time stolen, and time used by others than our children."""
    idle, iowait, _, _, stolen = (int(ticks) / os.sysconf("SC_CLK_TCK")
                                  for ticks in Path("/proc/stat").read_text().split()[4:9])
    ours = sum(usage.ru_utime + usage.ru_stime for usage in
               map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)))
    return stolen, os.cpu_count() * time.monotonic() - idle - iowait - stolen - ours


def _measure_once(measure, steal_only):
    """Returns measure's result, and a description of the disturbance if there was one."""
    schedstats = scratch_folder() / "schedstats"
    start, before = time.monotonic(), _machine_seconds()
    result = measure({"TRUTH_SCHEDSTATS": schedstats})
    stolen, others = (now - then for now, then in zip(_machine_seconds(), before))
    lost_share = stolen / (os.cpu_count() * (time.monotonic() - start))

    if lost_share > _MOST_STOLEN_SHARE:
        return result, f"{lost_share:4.0%} stolen"
    if steal_only:
        return result, None
    assert schedstats.exists(), "the program has to include truth.h, and end by exit()"
    threads = [line.split() for line in schedstats.read_text().splitlines()]
    ran, queued = (sum(int(thread[column]) for thread in threads) / 1e9 for column in (0, 1))
    lost_share += max(min(queued, others), 0) / (ran + queued)
    return result, f"{lost_share:4.0%} lost" if lost_share > _MOST_LOST_SHARE else None


def on_a_quiet_machine(measure, steal_only=False):
    """The result of the first measure(env) that was not disturbed, or else of the last one.

    measure runs a program that includes truth.h, with env added to its environment. An exception
    is never retried, and no result is looked at here.
    """
    global _spare_seconds
    test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]
    start = time.monotonic()
    while True:
        attempt_start = time.monotonic()
        result, disturbance = _measure_once(measure, steal_only)
        if not disturbance:
            return result
        if _spare_seconds <= 0 or time.monotonic() - start > _MOST_SECONDS_FOR_ONE:
            never_quiet.append(f"{disturbance}: {test}")
            return result
        retries.append(f"{disturbance}: {test}")
        _spare_seconds -= time.monotonic() - attempt_start
