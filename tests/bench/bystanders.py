"""What a recording costs the processes that are not its target."""
import contextlib
import functools
import os
from statistics import median

import kernel_costs
from figures import TARGETS, Table, figure, interleave, judged
from harness import OMPBPF, Job, build, parse_truth, run, scratch_folder
from profilers import DEFAULT_HZ, HERE

SECONDS = 0.1


@contextlib.contextmanager
def _recorder_of_sleeper(hz=DEFAULT_HZ):
    sleeper = ["sh", "-c", "echo ready; read line; true"]
    path = scratch_folder() / "profile"
    with Job([OMPBPF, "record", "-F", hz, "-o", path, "--", *sleeper]) as job:
        job.wait_for("ready")
        yield
        job.finish()


def _truth_of(source, *arguments):
    return parse_truth(run([build(HERE / source, openmp=False), *arguments]).stdout)


def interrupt_seconds(hz):
    """How long a tick holds up a thread that BPF ignores: what any sampler pays on this machine."""
    with _recorder_of_sleeper(hz):
        return _truth_of("tick_stalls.c", hz, 0.5)["stall_ns"] / 1e9


def _hand_off_rounds(arguments, repeats):
    def measure(context):
        with context():
            return _truth_of("hand_offs.c", *arguments, SECONDS)

    contexts = {"bare": contextlib.nullcontext, "ompbpf": _recorder_of_sleeper,
                "empty": kernel_costs.empty_switch_program}
    return interleave({name: functools.partial(measure, context)
                       for name, context in contexts.items()}, repeats)


def _percent_added(rounds, name):
    return [100 * (each[name]["in_calls"] / each["bare"]["in_calls"] - 1) for each in rounds]


def context_switches(repeats=25):
    """A hand-off in processes that are not recorded, while another is."""
    *_, first, second = [0, *sorted(os.sched_getaffinity(0))]
    results = {name: _hand_off_rounds(arguments, repeats) for name, arguments in {
        "futex, two CPUs": ["futex", first, second],
        "futex, one CPU": ["futex", second, second],
        "pipe, one CPU": ["pipe", second, second],
    }.items()}
    return [
        Table(TARGETS, [judged(f"{name} (empty: {median(_percent_added(rounds, 'empty')):.1f}%)",
                               _percent_added(rounds, "ompbpf"), 3, 1, "%")
                        for name, rounds in results.items()]),
        Table(["hand-off", "bare", "added by an empty BPF program"],
              [[name, figure([each["bare"]["hand_off_ns"] / 1000 for each in rounds], 1, " µs"),
                figure(_percent_added(rounds, "empty"), 1, "%")]
               for name, rounds in results.items()]),
    ]
