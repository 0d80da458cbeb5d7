"""What the collector and its file need, and how that grows."""
import functools
import operator
import statistics
import subprocess
import time

from figures import TARGETS, Table, figure, interleave, judged
from harness import BUILD, OMPBPF, Job, Recording, build, ompbpf, run, scratch_folder
from profilers import HERE, RECORDERS, Workload, compare, measure, timed

SHORT_S = 1.5
LONG_S = 10 * SHORT_S
REPORT_ROUNDS = 41
GROWTHS = [("memory", "memory_bytes", 1e-6, "MB", 1.2), ("`report`", "report_s", 1e3, "ms", 1.2),
           ("file", "file_bytes", 1e-3, "kB", 10)]
WIDE_TEAMS = {"bpf": ("ompbpf-wide-team", 256), "perf": ("ompbpf-wide-perf-team", 128)}


def _solver(seconds, compiler="gcc"):
    return Workload([build(HERE / "solver.c", compiler), seconds])


def _ratios(rounds, value, rival):
    return [value(each["ompbpf"]) / value(each[rival]) for each in rounds]


def _time_to_report(result):
    return result.exit_s + result.report_s


def file_and_report(repeats=3):
    """The file for 5 s at 997 Hz, and the time from the target's exit to the printed report."""
    rounds = compare(_solver(5), repeats, RECORDERS, hz=997, with_report=True)
    sizes = [100 * ratio for ratio in _ratios(rounds, lambda each: each.file_bytes, "perf DWARF")]
    return [
        Table(TARGETS, [
            judged("size, against perf DWARF", sizes, 1, 2, "%"),
            *(judged(f"wait, against {rival}", _ratios(rounds, _time_to_report, rival),
                     0.33) for rival in ("perf DWARF", "perf -g")),
        ]),
        Table(["profiler", "file", "exit", "report"], [
            [name, figure([each[name].file_bytes / 1e6 for each in rounds], 2, " MB"),
             figure([each[name].exit_s * 1000 for each in rounds], 0, " ms"),
             figure([each[name].report_s * 1000 for each in rounds], 0, " ms")]
            for name in RECORDERS]),
    ]


def replay_share(compiler, sampler="bpf"):
    """The collector's percentage of a core. See wide_team.c and wide_perf_team.c."""
    program, team = WIDE_TEAMS[sampler]
    path = scratch_folder() / "profile"
    run([BUILD / program, "record", "--sampler", sampler, "-o", path, "--",
         *_solver(6, compiler).command])
    recording = Recording(path)
    full_seconds = recording.thread_seconds / team
    assert full_seconds > 0.9 * recording.report["wall_s"], "the team was not widened"
    return 100 * recording.report["collector_cpu_s"] / full_seconds


def replay(repeats=9):
    """The collector on a replayed stream of 256 running threads at 499 Hz."""
    rounds = interleave({"gcc": lambda: replay_share("gcc"),
                         "clang": lambda: replay_share("clang")}, repeats)
    return [Table(TARGETS, [judged(f"{name}: share of one core", [each[name] for each in rounds],
                                   10, 1, "%") for name in rounds[0]])]


def _ever_new(kind):
    return lambda seconds: Workload([build("ever_new.c"), kind, seconds])


def _report_seconds(path):
    return timed(lambda: subprocess.run([OMPBPF, "report", path], stdout=subprocess.DEVNULL,
                                        check=True))


def _short_and_long(workload):
    """The two files' reports take turns, as the machine's speed drifts within seconds."""
    paths = {seconds: scratch_folder() / "profile" for seconds in (SHORT_S, LONG_S)}
    results = {seconds: measure(workload(seconds), "ompbpf", keep_as=path)
               for seconds, path in paths.items()}
    reports = interleave({seconds: functools.partial(_report_seconds, path)
                          for seconds, path in paths.items()}, REPORT_ROUNDS)
    for seconds, result in results.items():
        result.report_s = statistics.median(each[seconds] for each in reports)
    return results


def _growth_rows(name, workload, repeats):
    rounds = [_short_and_long(workload) for _ in range(repeats)]
    for what, field, scale, unit, target in GROWTHS:
        short, long = ([getattr(each[seconds], field) for each in rounds]
                       for seconds in (SHORT_S, LONG_S))
        start, end = (f"{statistics.median(values) * scale:.0f}" for values in (short, long))
        yield judged(f"{name}: {what}, {start} to {end} {unit}",
                     map(operator.truediv, long, short), target)


def long_run(repeats=3):
    """A run of 15 s against one of 1.5 s, at the default rate."""
    workloads = {"solver": _solver, **{kind: _ever_new(kind) for kind in ("stacks", "processes")}}
    return [Table(TARGETS, [row for name, workload in workloads.items()
                            for row in _growth_rows(name, workload, repeats)])]


def _attach_to_clang(source):
    path = scratch_folder() / "profile"
    with Job(["clang", "-O2", "-S", "-o", "/dev/null", source]) as compiler:
        time.sleep(0.5)
        seconds = timed(lambda: ompbpf("record", "-o", path, "-d", 0.05, "-p", compiler.pid))
    assert any("llvm::" in frame for frame in Recording(path).folded().frames)
    return seconds


def large_library(repeats=5):
    """Attaching to clang, which maps libLLVM, for 0.05 s: from the command to the finished file."""
    source = scratch_folder() / "long.c"
    source.write_text("".join(f"void f{i}(int *a, int n) {{ while (n--) a[n] *= {i}; }}\n"
                              for i in range(5000)))
    times = [_attach_to_clang(source) for _ in range(repeats)]
    return [Table(TARGETS, [judged("wall time", times, 1, 2, " s")])]
