"""The best case for two threads, from a recording of one, beside what two threads really take."""
import dataclasses
import statistics

from cases import BY_NAME, PLAIN, with_env
from figures import Estimate, Table
from harness import Recording, scratch_folder
from timing import time_round, unstolen

NAMES = ["long_critical", "table_setup", "diagnostics", "long_single", "midpoint_rule",
         "brief_setup"]
ONE_THREAD = with_env(OMP_NUM_THREADS=1)


def best_case(case, compiler):
    path = scratch_folder() / "ompbpf.data"
    unstolen(lambda: dataclasses.replace(case, faulty=ONE_THREAD).record(compiler, path))
    recording = Recording(path)
    return recording.row("projection", threads=2)["best_wall_s"] / recording.report["wall_s"]


def row(case, compiler, rounds):
    times = [time_round(case, compiler, ONE_THREAD, PLAIN, number) for number in range(rounds)]
    measured = Estimate.of(each["fixed"] / each["faulty"] for each in times)
    best = statistics.median(best_case(case, compiler) for _ in range(3))
    return [case.name, compiler, f"{best:.2f}", measured.text(),
            "holds" if best <= measured.high else "TOO SLOW"]


def one_thread_to_two(compiler, rounds):
    return Table(["time on 2 threads / on 1", "compiler", "best case", "measured", "verdict"],
                 [row(BY_NAME[name], compiler, rounds) for name in NAMES])
