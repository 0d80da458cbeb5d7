"""How the time and memory of `ompbpf merge` grow with the number of files and of stacks."""
import functools
import time
from statistics import median

from figures import TARGETS, Table, figure, interleave, judged
from harness import BUILD, OMPBPF, run, scratch_folder


def make_ranks(ranks, stacks):
    folder = scratch_folder()
    run([BUILD / "tests/tools/rank_profiles", folder, ranks, stacks], timeout=600)
    return sorted(folder.iterdir())


def _measure(*arguments):
    """Returns seconds and peak megabytes. GNU time forks from a smaller process than Python."""
    start = time.monotonic()
    result = run(["time", "-f", "%M", OMPBPF, *arguments], timeout=600)
    return time.monotonic() - start, int(result.stderr.split()[-1]) / 1000


def _merge(files):
    return _measure("merge", "-o", scratch_folder() / "merged", *files)


def many_files(repeats=3):
    """Merging made-up profiles of many ranks."""
    few_stacks = make_ranks(1000, 1000)
    cases = {(100, 1000): few_stacks[:100], (1000, 1000): few_stacks,
             (10, 100000): make_ranks(10, 100000)}
    rounds = interleave({case: functools.partial(_merge, files) for case, files in cases.items()},
                        repeats)
    growth = [each[1000, 1000][0] / each[100, 1000][0] for each in rounds]
    few, many = (median(each[files, 1000][0] for each in rounds) for files in (100, 1000))
    return [
        Table(TARGETS, [judged(f"time, {few:.1f} to {many:.1f} s", growth, 12, 1)]),
        Table(["files", "stacks in each", "time", "memory"],
              [[*(f"{count:,}" for count in case),
                figure([each[case][0] for each in rounds], 2, " s"),
                figure([each[case][1] for each in rounds], 0, " MB")] for case in cases]),
    ]


def large_job(repeats=3):
    """`report` on made-up ranks, with 8 threads and 100 stacks each: merged, and as their files."""
    files = make_ranks(10000, 100)
    merged = {ranks: scratch_folder() / "merged" for ranks in (1000, 10000)}
    for ranks, path in merged.items():
        _measure("merge", "-o", path, *files[:ranks])
    rounds = interleave({ranks: functools.partial(_measure, "report", path)
                         for ranks, path in merged.items()}, repeats)
    return [Table(TARGETS, [
        judged("10,000 merged ranks: time", [each[10000][0] for each in rounds], 5, 1, " s"),
        judged("the same, against 1,000",
               [each[10000][0] / each[1000][0] for each in rounds], 12, 1),
        judged("the same: memory", [each[10000][1] for each in rounds], 1000, 0, " MB"),
        judged("4,000 ranks' own files", [_measure("report", *files[:4000])[0]], 10, 1, " s"),
    ])]
