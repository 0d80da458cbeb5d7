"""What the perf sampler costs."""
from figures import TARGETS, Table, judged
from footprint import replay_share
from overhead import BOUND, HIGH_HZ, added_against, debian_programs
from profilers import compare, measure, own_workload

OURS, RIVAL = "ompbpf by perf", "perf DWARF"


def _cut_percent(workload):
    samples = measure(workload, OURS).report["samples"]
    return 100 - 100 * samples["complete_stacks"] / samples["total"]


def perf_sampler(repeats=9):
    """The perf sampler: time added at 4999 Hz, cut stacks, and a replay of 128 threads."""
    workloads = {"gcc": own_workload("barriers", 0.6, env=BOUND),
                 "clang": own_workload("barriers", 0.6, "clang", env=BOUND)}
    rounds = {name: compare(workload, repeats, (None, OURS, RIVAL), hz=HIGH_HZ)
              for name, workload in workloads.items()}
    return [Table(TARGETS, [
        *(judged(f"{name}: against {RIVAL}", added_against(each, RIVAL, OURS), 1)
          for name, each in rounds.items()),
        *(judged(f"{name}: cut stacks", [_cut_percent(workload) for _ in range(3)], 1, 2, "%")
          for name, workload in debian_programs().items()),
        judged("replay: share of one core", [replay_share("gcc", "perf") for _ in range(3)], 25, 1,
               "%"),
    ])]
