"""What recording costs the target."""
import math
import os
import statistics

from bystanders import interrupt_seconds
from figures import TARGETS, Table, figure, judged
from harness import scratch_folder
from profilers import (DEFAULT_HZ, RECORDERS, Workload, compare, measure_with_bpf_statistics,
                       own_workload)

HIGH_HZ = 4999
TEAM_SIZE = 2
BOUND = {"OMP_PROC_BIND": "true"}
SLOWDOWNS = ["slowdown", "bare", *RECORDERS]
BPF_PROGRAMS = ["on_tick", "on_switch"]
COSTS = ["ompbpf's own cost", "BPF, a tick", "BPF, a switch", "collector",
         "all, of thread time"]


def slowdowns(rounds, profiler="ompbpf"):
    return [each[profiler].time / each[None].time for each in rounds]


def slowdown_row(name, rounds):
    bare = statistics.median(each[None].time for each in rounds)
    bare = f"{bare / 1000:.1f} µs" if "step_ns" in rounds[0][None].truth else f"{bare:.1f} s"
    return [name, bare, *(figure(slowdowns(rounds, profiler), 3) for profiler in RECORDERS)]


def _nanoseconds_a_run(bpf, program):
    count, seconds = bpf.get(program, (0, 0))
    return f"{seconds / count * 1e9:.0f} ns" if count else "-"


def cost_row(name, workload, hz=DEFAULT_HZ):
    """From one more run, as the kernel's statistics slow the programs that they time."""
    result = measure_with_bpf_statistics(workload, hz)
    collector_s = result.report["collector_cpu_s"]
    bpf_s = sum(seconds for _, seconds in result.bpf.values())
    cpus = min(workload.options.get("threads", TEAM_SIZE), len(os.sched_getaffinity(0)))
    return [name, *(_nanoseconds_a_run(result.bpf, each) for each in BPF_PROGRAMS),
            f"{collector_s * 1000:.0f} ms in {result.truth['wall_s']:.1f} s",
            f"{(bpf_s + collector_s) / (cpus * result.truth['wall_s']):.2%}"]


def _compare_all(workloads, repeats, hz):
    """Returns each workload's rounds, and the tables of slowdowns and costs."""
    results = {name: compare(workload, repeats, hz=hz) for name, workload in workloads.items()}
    return results, [
        Table(SLOWDOWNS, [slowdown_row(name, rounds) for name, rounds in results.items()]),
        Table(COSTS, [cost_row(name, workload, hz) for name, workload in workloads.items()]),
    ]


def added_against(rounds, rival, profiler="ompbpf"):
    pairs = zip(slowdowns(rounds, profiler), slowdowns(rounds, rival))
    return [(ours - 1) / (theirs - 1) if theirs > 1 else math.inf for ours, theirs in pairs]


def barrier(repeats=15):
    """Time added to a loop with a barrier every 3 µs, at 4999 Hz."""
    results, details = _compare_all({
        "gcc": own_workload("barriers", 0.6, env=BOUND),
        "clang": own_workload("barriers", 0.6, "clang", env=BOUND),
    }, repeats, HIGH_HZ)
    return [Table(TARGETS, [
        judged(f"{name}: against {rival}", added_against(rounds, rival), target)
        for name, rounds in results.items()
        for rival, target in (("perf DWARF", 0.4), ("perf -g", 1))
    ]), *details]


def own_workloads(repeats=3):
    """The project's other workloads, at 4999 Hz, so that their slowdown can be told from noise."""
    return _compare_all({
        "tiny regions": own_workload("regions", 0.5, env=BOUND),
        "tasks": own_workload("tasks", 0.5, "clang", env=BOUND),
        "a contended lock": own_workload("locks", 0.5, "clang", env=BOUND),
        "stacks of 60 frames": own_workload("deep", 0.5, env=BOUND),
        "passive waiting": own_workload("barriers", 0.5, env=BOUND, policy="passive"),
    }, repeats, HIGH_HZ)[1]


def debian_programs():
    data = scratch_folder() / "random"
    data.write_bytes(os.urandom(64_000_000))
    return {
        "GraphicsMagick": Workload("gm convert -size 2500x2500 xc:gray +noise Uniform "
                                   "-gaussian 0x2 null:".split()),
        "primecount": Workload("primecount 1e16 -t 2".split()),
        "par2": Workload([*"par2 create -q -t2 -r10 -B".split(), data.parent, "out.par2", data]),
    }


def shares_taken(workload):
    """The parts of its threads' time that one recording takes from a workload, by cause."""
    interrupt_s = interrupt_seconds(DEFAULT_HZ)
    result = measure_with_bpf_statistics(workload)
    thread_s = TEAM_SIZE * result.truth["wall_s"]
    ticks, ticks_s = result.bpf.pop("on_tick")
    return {
        "timer interrupts": interrupt_s * DEFAULT_HZ,
        "BPF": ticks_s / ticks * DEFAULT_HZ + sum(s for _, s in result.bpf.values()) / thread_s,
        "collector": result.report["collector_cpu_s"] / thread_s,
    }


def real_programs(repeats=3):
    """Slowdown and memory on Debian's programs, at the default rate."""
    programs = debian_programs()
    results = {name: compare(workload, repeats) for name, workload in programs.items()}
    shares = {name: [shares_taken(workload) for _ in range(repeats)]
              for name, workload in programs.items()}
    causes = list(next(iter(shares.values()))[0])

    verdicts = [judged(f"{name}: slowdown", [1 + sum(each.values()) for each in rounds], 1.01, 4)
                for name, rounds in shares.items()]
    verdicts.append(judged("memory", [max(each["ompbpf"].memory_bytes for each in one_round) / 1e6
                                      for one_round in zip(*results.values())], 64, 0, " MB"))
    return [
        Table(TARGETS, verdicts),
        Table(["of thread time", *causes],
              [[name, *(figure([100 * each[cause] for each in rounds], 2, "%") for cause in causes)]
               for name, rounds in shares.items()]),
        Table(["wall time", *SLOWDOWNS[1:]],
              [slowdown_row(name, rounds) for name, rounds in results.items()]),
    ]


def _ping_pongs():
    seconds = 0.5
    free = own_workload("ping-pong", seconds, policy="passive")
    return {
        "on two CPUs": own_workload("ping-pong", seconds, env=BOUND, policy="passive"),
        "on one CPU": Workload(["taskset", "-c", max(os.sched_getaffinity(0)), *free.command],
                               free.options),
    }


def _judged_beside_perf(name, rounds):
    """The target is perf's slowdown in the same rounds."""
    return judged(f"{name}: slowdown", slowdowns(rounds),
                  round(statistics.median(slowdowns(rounds, "perf -g")), 2))


def ping_pong(repeats=9):
    """Two threads that hand a futex back and forth, at the default rate."""
    results, details = _compare_all(_ping_pongs(), repeats, DEFAULT_HZ)
    return [Table(TARGETS, [_judged_beside_perf(name, rounds) for name, rounds in results.items()]),
            *details]


def oversubscription(repeats=9):
    """Twice as many spinning threads as CPUs, at 4999 Hz."""
    workload = own_workload("barriers", 0.5, "clang", threads=2 * len(os.sched_getaffinity(0)))
    rounds = compare(workload, repeats, (None, "ompbpf", "perf -g"), hz=HIGH_HZ)
    return [Table(TARGETS, [_judged_beside_perf("spinning threads", rounds)])]
