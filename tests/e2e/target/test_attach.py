"""Attaching to a job that is already running, and leaving it as it was."""
import signal

import pytest

from harness import OMPBPF, Job, Recording, attach, build, line_of, run, scratch_folder, wait_until

pytestmark = pytest.mark.usefixtures("bpf")

REGION_LINE = line_of("steady_job.c", "the job's region")


def test_attach_twice_to_another_users_job(setup, user):
    program = user.copy(setup.build("steady_job.c"))
    with_shim = [user.ompbpf, "run", "--"] if setup.source == "ompt" else []

    with user.start([*with_shim, program]) as job:
        job.wait_for("ready")
        recordings = [attach(job.pid, 0.3) for _ in range(2)]
        result = job.finish()

    assert (result.stdout, result.stderr) == (user.run([program]).stdout, "")
    for recording in recordings:
        region = recording.row("regions", function="checksum", line=REGION_LINE)
        assert recording.row("processes", pid=job.pid)["source"] == setup.source
        assert recording.report["complete"]
        assert recording.report["wall_s"] == pytest.approx(0.3, abs=0.1)
        assert recording.thread_seconds == pytest.approx(2 * recording.report["wall_s"], rel=0.03)
        assert region["wall_s"] >= 0.9 * recording.report["wall_s"]
        assert recording.folded("work").share("main", "checksum") >= 0.95


@pytest.mark.any_load
def test_only_the_given_processes_are_recorded():
    program = build("steady_job.c")

    with Job([program], threads=1) as first, Job([program], threads=1) as second, \
            Job([program], threads=1) as bystander:
        for job in (first, second, bystander):
            job.wait_for("ready")
        recording = attach([first.pid, second.pid, first.pid], 0.2)

    assert sorted(row["pid"] for row in recording.report["threads"]) == [first.pid, second.pid]


@pytest.mark.any_load
def test_no_shim_ignores_the_table_of_a_running_job():
    with Job([OMPBPF, "run", "--", build("steady_job.c", "clang")]) as job:
        job.wait_for("ready")
        recording = attach(job.pid, 0.1, options=["--no-shim"])

    assert recording.row("processes", pid=job.pid)["source"] == "stacks"


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGHUP", "exit"])
@pytest.mark.any_load
def test_an_open_ended_recording_stops_cleanly(ending):
    path = scratch_folder() / "attached.data"
    program = build("steady_job.c")

    with Job([program]) as job:
        job.wait_for("ready")
        with Job([OMPBPF, "record", "-o", path, "-p", job.pid]) as recorder:
            wait_until(lambda: path.exists() and Recording(path).report["regions"])
            if ending == "exit":
                job.process.stdin.write(b"\n")
            else:
                recorder.process.send_signal(signal.Signals[ending])
            result = recorder.finish()
        assert job.finish().stdout == run([program]).stdout

    assert result.stdout == ""
    assert result.stderr.endswith(f"next: ompbpf report {path}\n")
    assert Recording(path).report["complete"]
    assert Recording(path).row("regions", line=REGION_LINE)["wall_s"] > 0
