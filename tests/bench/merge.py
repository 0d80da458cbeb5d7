"""How the time and memory of `ompbpf merge` grow with the number of files and of stacks."""
import functools
import time
from statistics import median

from figures import TARGETS, Table, figure, interleave, judged
from harness import BUILD, OMPBPF, run, scratch_folder


def _make_ranks(ranks, stacks):
    folder = scratch_folder()
    run([BUILD / "tests/tools/rank_profiles", folder, ranks, stacks], timeout=600)
    return sorted(folder.iterdir())


def _merge(files):
    """Returns seconds and peak megabytes. GNU time forks from a smaller process than Python."""
    start = time.monotonic()
    result = run(["time", "-f", "%M", OMPBPF, "merge", "-o", scratch_folder() / "merged", *files])
    return time.monotonic() - start, int(result.stderr.split()[-1]) / 1000


def many_files(repeats=3):
    """Merging made-up profiles of many ranks."""
    few_stacks = _make_ranks(1000, 1000)
    cases = {(100, 1000): few_stacks[:100], (1000, 1000): few_stacks,
             (10, 100000): _make_ranks(10, 100000)}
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


def _report_seconds(folder):
    start = time.monotonic()
    run([OMPBPF, "report", folder], timeout=600)
    return time.monotonic() - start


def large_job(repeats=3):
    """`report` on a folder of made-up ranks, with 8 threads and 100 stacks each."""
    folders = {ranks: _make_ranks(ranks, 100)[0].parent for ranks in (4000, 10000)}
    return [Table(TARGETS, [
        judged(f"`report` on {ranks:,} ranks", [_report_seconds(folder) for _ in range(repeats)],
               ranks // 400, 1, " s") for ranks, folder in folders.items()])]
