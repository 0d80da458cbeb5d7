"""What the shims add to regions, barriers and locks. No profiler runs."""
import functools

from figures import TARGETS, interleave, judged, table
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


def empty_constructs(repeats=31):
    """The shim on empty regions and barriers, against an OMPT tool with empty callbacks."""
    tools = [build("empty_tool.c", "clang", ["-shared", "-fPIC"], openmp=False),
             BUILD / "libompbpf.so"]
    environments = [{"OMP_TOOL_LIBRARIES": tool, "OMP_PROC_BIND": "true"} for tool in tools]
    results = _compare(build(HERE / "empty_constructs.c", "clang"), *environments, repeats)
    return [table(TARGETS, [judged(f"a {name}", [shim / empty for empty, shim in pairs], 1.05)
                            for name, pairs in results.items()])]


def lock_pairs(repeats=7):
    """What the wrappers of --locks add to an uncontended lock and unlock."""
    wrapped = {"LD_PRELOAD": BUILD / "libompbpf-locks.so"}
    rows = []
    for compiler in ("gcc", "clang"):
        results = _compare(build(HERE / "lock_pairs.c", compiler), {}, wrapped, repeats)
        rows += [judged(f"{compiler}: {name}", [new - bare for bare, new in pairs], 50, 0, " ns")
                 for name, pairs in results.items()]
    return [table(TARGETS, rows)]
