"""Running one workload bare, or under ompbpf or perf, and measuring both sides."""
import dataclasses
import functools
import shutil
import time
from pathlib import Path

import kernel_costs
from figures import interleave
from harness import OMPBPF, Job, Recording, build, parse_truth, run, scratch_folder

HERE = Path(__file__).resolve().parent
DEFAULT_HZ = 499
# Without these perf would copy every binary to ~/.debug, and wait up to a second as it exits.
_PERF = ["perf", "record", "--quiet", "--no-buildid-cache", "--no-bpf-event", "-e", "cpu-clock"]
RECORDERS = {
    "ompbpf": [OMPBPF, "record"],
    "perf -g": [*_PERF, "-g"],
    "perf DWARF": [*_PERF, "--call-graph", "dwarf"],
}
OTHER_RECORDERS = {"ompbpf by perf": [OMPBPF, "record", "--sampler", "perf"]}


@dataclasses.dataclass
class Workload:
    command: list
    options: dict = dataclasses.field(default_factory=dict)  # for harness.Job


def own_workload(name, seconds, compiler="gcc", **options):
    return Workload([build(HERE / "workloads.c", compiler), name, seconds], options)


@dataclasses.dataclass
class Measurement:
    truth: dict
    memory_bytes: int = 0
    bpf: dict = None
    file_bytes: int = 0
    exit_s: float = 0
    report_s: float = 0
    report: dict = None

    @property
    def time(self):
        """Of one step, if the workload counts steps, else of all of it."""
        return self.truth.get("step_ns", self.truth["wall_s"])


def timed(action):
    start = time.monotonic()
    action()
    return time.monotonic() - start


def _report_command(profiler, path):
    if profiler == "ompbpf":
        return [OMPBPF, "report", path]
    return ["perf", "report", "--stdio", "-i", path]


def measure(workload, profiler=None, hz=DEFAULT_HZ, with_report=False, with_bpf=False,
            keep_as=None):
    folder = scratch_folder()
    path = folder / "profile"
    recorders = RECORDERS | OTHER_RECORDERS
    recorder = [*recorders[profiler], "-F", hz, "-o", path, "--"] if profiler else []
    hold = build(HERE / "hold.c", openmp=False)

    with Job([*recorder, hold, *workload.command], cwd=folder, **workload.options) as job:
        job.wait_for("ready")
        result = Measurement({}, kernel_costs.memory_bytes(job.pid),
                             kernel_costs.bpf_run_times(job.pid) if with_bpf else None)
        result.exit_s = timed(lambda: result.truth.update(parse_truth(job.finish().stdout)))
    if profiler:
        result.file_bytes = path.stat().st_size
    if with_report:
        result.report_s = timed(lambda: run(_report_command(profiler, path)))
    if profiler in ("ompbpf", *OTHER_RECORDERS):
        result.report = Recording(path).report
    if keep_as:
        path.rename(keep_as)
    shutil.rmtree(folder)
    return result


def measure_with_bpf_statistics(workload, hz=DEFAULT_HZ):
    with kernel_costs.bpf_statistics():
        return measure(workload, "ompbpf", hz, with_bpf=True)


def compare(workload, repeats, profilers=(None, *RECORDERS), **options):
    """Rounds of measurements, each a dict by profiler. None is the bare program."""
    return interleave({profiler: functools.partial(measure, workload, profiler, **options)
                       for profiler in profilers}, repeats)
