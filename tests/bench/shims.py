"""What the shims add to regions, barriers and locks. No profiler runs."""
import collections
import functools
from statistics import median

from figures import TARGETS, Table, figure, interleave, judged
from harness import BUILD, build, parse_truth, run
from profilers import HERE


def _nanoseconds(program, env):
    return parse_truth(run([program], env=env).stdout)


def _compare(program, before, after, repeats):
    """For each figure that the program prints, a pair from each round: one for each environment."""
    rounds = interleave({"before": functools.partial(_nanoseconds, program, before),
                         "after": functools.partial(_nanoseconds, program, after)}, repeats)
    return {name: [(each["before"][name], each["after"][name]) for each in rounds]
            for name in rounds[0]["before"]}


def _turns(program):
    """For each construct, one process's median time with empty callbacks, and median ratio."""
    output = run([program], env={"OMP_TOOL_LIBRARIES": BUILD / "libompbpf.so",
                                 "OMP_PROC_BIND": "true"}).stdout
    turns = collections.defaultdict(list)
    for name, empty, shim in map(str.split, output.splitlines()):
        turns[name].append((float(empty), float(shim) / float(empty)))
    return {name: tuple(map(median, zip(*each))) for name, each in turns.items()}


def empty_constructs(repeats=101):
    """The shim on empty regions and barriers, against an OMPT tool with empty callbacks."""
    program = build(HERE / "empty_constructs.c", "clang")
    processes = [_turns(program) for _ in range(repeats)]
    targets, times = [], []
    for name in processes[0]:
        runs = sorted(process[name] for process in processes)
        targets.append(judged(f"slowdown of a {name}", [ratio for _, ratio in runs], 1.05, 3))
        quarter = max(1, repeats // 4)
        for speed, part in ("fastest", runs[:quarter]), ("slowest", runs[-quarter:]):
            empty, ratios = zip(*part)
            times.append([f"a {name}, in the {speed} quarter of the processes",
                          f"{median(empty):.0f} ns", figure(ratios, 3)])
    return [Table(TARGETS, targets), Table(["what", "empty callbacks", "the shim"], times)]


def lock_pairs(repeats=7):
    """What the wrappers of --locks add to an uncontended lock and unlock."""
    wrapped = {"LD_PRELOAD": BUILD / "libompbpf-locks.so"}
    slowest, rows = [], []
    for compiler in ("gcc", "clang"):
        results = _compare(build(HERE / "lock_pairs.c", compiler), {}, wrapped, repeats)
        added = {name: [new - bare for bare, new in pairs] for name, pairs in results.items()}
        name = max(added, key=lambda name: median(added[name]))
        slowest.append(judged(f"{compiler}: time added ({name})", added[name], 50, 0, " ns"))
        rows += [[f"{compiler}: {name}", figure(times, 0, " ns")] for name, times in added.items()]
    return [Table(TARGETS, slowest), Table(["lock", "time added"], rows)]
