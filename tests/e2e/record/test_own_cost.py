"""The recorder's account of its own CPU time."""
import resource

from harness import Job, attach, build


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def test_the_collectors_time_is_what_the_kernel_charged_it(bpf):
    with Job([build("steady_job.c")]) as target:
        target.wait_for("ready")
        before = children_cpu_seconds()
        recording = attach(target.pid, 0.2)
        charged = children_cpu_seconds() - before

    # Closing the file and exiting come after the figure is stored.
    assert 0.9 * charged <= recording.report["collector_cpu_s"] <= charged
