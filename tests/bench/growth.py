"""How each command's time grows with each way in which a program can be large."""
import resource
import time

import sizes
from figures import TARGETS, Table, judged
from harness import OMPBPF, Recording, run, scratch_folder
from merge import make_ranks
from profilers import DEFAULT_HZ, RECORDERS

CAPS = ["prlimit", "--as=4000000000", "--cpu=60"]
# Linear growth, with room for noise.
MOST_GROWTH = 12
USUAL_SIZES = {sizes.threads: 400, sizes.regions: 300, sizes.constructs: 200, sizes.locks: 100,
               sizes.stacks: 300, sizes.processes: 100, sizes.seconds: 1}
USUAL_RANKS = 200
READERS = ["report", "report --json --all", "locks", "annotate", "flamegraph -o out.svg",
           "export -f html -o out.html", "export -f trace -o out.json", "export -f pprof -o out.pb",
           "export -f speedscope -o out.json", "diff {path}", "merge -o out.data"]


def cpu_seconds(command, **options):
    """Of the command and of all that it waits for."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command, timeout=600, **options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def record(workload):
    """Returns the profile, and all of the recorder's CPU time."""
    path = scratch_folder() / "profile"
    run([OMPBPF, "record", "-o", path, "--", *workload.command], timeout=600, **workload.options)
    return path, Recording(path).report["collector_cpu_s"]


def perf_seconds(workload):
    """perf looks names up only as it reports, so this is its time for that."""
    path = scratch_folder() / "profile"
    run([*RECORDERS["perf DWARF"], "-F", DEFAULT_HZ, "-o", path, "--", *workload.command],
        timeout=600, **workload.options)
    start = time.monotonic()
    run(["perf", "report", "--stdio", "--no-inline", "-i", path], timeout=600)
    path.unlink()
    return time.monotonic() - start


def _readers_seconds(path):
    """annotate fails, after reading the profile, if no code was kept."""
    return {reader.partition(" -o")[0].partition(" {")[0]:
            cpu_seconds([*CAPS, OMPBPF, *reader.format(path=path).split(), path],
                        cwd=scratch_folder(), status=None if reader == "annotate" else 0)
            for reader in READERS}


def _commands_seconds(workload):
    path, recording_s = record(workload)
    return {"record": recording_s, **_readers_seconds(path)}


def _worst_growth(name, usual, large):
    command = max(usual, key=lambda command: large[command] / usual[command])
    return judged(f"{name}: `{command}`, {usual[command]:.2f} to {large[command]:.2f} s",
                  [large[command] / usual[command]], MOST_GROWTH, 1)


def tenfold(_=None):
    """Every command at ten times the usual size, within 4 GB and 60 s: the one that grows most."""
    rows = [_worst_growth(f"{10 * size:,} {make.__name__}",
                          *(_commands_seconds(make(each)) for each in (size, 10 * size)))
            for make, size in USUAL_SIZES.items()]
    rows.append(_worst_growth(f"{10 * USUAL_RANKS:,} ranks",
                              *(_readers_seconds(make_ranks(ranks, 100)[0].parent)
                                for ranks in (USUAL_RANKS, 10 * USUAL_RANKS))))
    return [Table(TARGETS, rows)]


def _collector_growth(make, small, large, repeats):
    workloads = make(small), make(large)
    rounds = [[record(workload)[1] for workload in workloads] for _ in range(repeats)]
    first, second = rounds[len(rounds) // 2]
    return judged(f"{small:,} to {large:,} {make.__name__}: {first:.2f} to {second:.2f} s "
                  f"(perf: {perf_seconds(workloads[1]):.2f} s)",
                  [second / first for first, second in rounds], large / small, 1)


def collector(repeats=3):
    """The collector's CPU time on many regions, built with `clang -O0 -g`, and many sleepers."""
    return [Table(TARGETS, [_collector_growth(sizes.regions, 300, 3000, repeats),
                            _collector_growth(sizes.sleepers, 2000, 4000, repeats)])]
