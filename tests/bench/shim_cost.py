"""What the shims add to locks, regions and barriers. Run it after `make`, on an idle machine."""
import statistics
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "e2e"))

from harness import BUILD, build, parse_truth, run  # noqa: E402 (needs the path above)


def interleave(program, environments, rounds):
    """For each figure that program prints: a tuple for each round, with a value for each setup."""
    runs = [[parse_truth(run([program], env=env).stdout) for env in environments]
            for _ in range(rounds)]
    return {name: [tuple(figures[name] for figures in each) for each in runs]
            for name in runs[0][0]}


def print_rows(prefix, results, compare, unit):
    for name, pairs in results.items():
        before, after = map(statistics.median, zip(*pairs))
        change = statistics.median(compare(*pair) for pair in pairs)
        print(f"  {prefix + name:24} {before:8.1f} ns {after:8.1f} ns {change:8.2f}{unit}")


def lock_pairs():
    print("An uncontended lock and unlock: bare, with --locks, and added (target: 50 ns)")
    for compiler in ("gcc", "clang"):
        results = interleave(build(HERE / "lock_pairs.c", compiler),
                             [{}, {"LD_PRELOAD": BUILD / "libompbpf-locks.so"}], 7)
        print_rows(f"{compiler} ", results, lambda bare, wrapped: wrapped - bare, " ns")


def empty_constructs():
    print("Two threads: with an empty OMPT tool, with the shim, and the ratio (target: 1.05)")
    tools = [build("empty_tool.c", "clang", ["-shared", "-fPIC"], openmp=False),
             BUILD / "libompbpf.so"]
    environments = [{"OMP_TOOL_LIBRARIES": tool, "OMP_PROC_BIND": "true"} for tool in tools]
    results = interleave(build(HERE / "empty_constructs.c", "clang"), environments, 31)
    print_rows("", results, lambda empty, shim: shim / empty, "")


if __name__ == "__main__":
    lock_pairs()
    empty_constructs()
