#!/usr/bin/python3
"""How the time and memory of `ompbpf merge` grow with the number of files and of stacks.

Needs `make all build/tests/tools/rank_profiles`, and no privilege.
"""
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("OMPBPF_BUILD", "build")
REPEATS = 3
TARGET_RATIO = 12


def make_ranks(folder, ranks, stacks):
    folder.mkdir()
    subprocess.run([BUILD / "tests/tools/rank_profiles", folder, str(ranks), str(stacks)],
                   check=True)
    return sorted(folder.iterdir())


def merge(files, output):
    """Returns seconds and peak megabytes. GNU time forks from a smaller process than Python."""
    output.unlink(missing_ok=True)
    start = time.monotonic()
    result = subprocess.run(["time", "-f", "%M", BUILD / "ompbpf", "merge", "-o", output, *files],
                            check=True, capture_output=True, text=True)
    return time.monotonic() - start, int(result.stderr.split()[-1]) / 1000


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        few_stacks = make_ranks(folder / "few", 1000, 1000)
        cases = {
            (100, 1000): few_stacks[:100],
            (1000, 1000): few_stacks,
            (10, 100000): make_ranks(folder / "many", 10, 100000),
        }
        runs = {case: [] for case in cases}
        for _ in range(REPEATS):
            for case, files in cases.items():
                runs[case].append(merge(files, folder / "merged.data"))

    medians = {case: [statistics.median(values) for values in zip(*runs[case])] for case in runs}
    print(f"{'files':>6} {'stacks':>8} {'seconds':>8} {'MB':>6}")
    for (files, stacks), (seconds, megabytes) in medians.items():
        print(f"{files:6} {stacks:8} {seconds:8.2f} {megabytes:6.1f}")
    ratio = medians[1000, 1000][0] / medians[100, 1000][0]
    print(f"1,000 files take {ratio:.1f} times as long as 100 "
          f"(target: {TARGET_RATIO} or less; {'met' if ratio <= TARGET_RATIO else 'MISSED'})")


if __name__ == "__main__":
    main()
