"""What is left when ompbpf, its disk or its target fails."""
import json
import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import (CLANG_SHIM, GCC, OMPBPF, ROOT, Job, Recording, attach, build,
                     programs_findings, record, require_tool, run, scratch_folder, wait_until)

pytestmark = pytest.mark.usefixtures("bpf")

# Fixed, so that a failure comes back. Another seed tries other moments.
SEED = int(os.environ.get("OMPBPF_SEED", 1))


def random_moment(earliest, latest):
    return random.Random(f"{SEED} {earliest}").uniform(earliest, latest)


@pytest.fixture(scope="module")
def right_output():
    return run([build("steady_job.c")]).stdout


@pytest.fixture
def path():
    return scratch_folder() / "ompbpf.data"


def recorder_of(command, path, hz=1999, **options):
    return Job([OMPBPF, "record", "-F", hz, "-o", path, "--", *command], **options)


def stop(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: "State:\tT" in Path(f"/proc/{pid}/status").read_text())


def pause(pid, seconds):
    """Returns how long the process was stopped."""
    stop(pid)
    start = time.monotonic()
    time.sleep(seconds)
    os.kill(pid, signal.SIGCONT)
    return time.monotonic() - start


def only_child(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def kill_and_check_bpf_objects_go(pid):
    """Returns how many there were."""
    stop(pid)
    descriptors = "".join(each.read_text() for each in Path(f"/proc/{pid}/fdinfo").iterdir())
    objects = set(re.findall(r"^(prog|map|link)_id:\s*(\d+)", descriptors, re.MULTILINE))
    bpftool = shutil.which("bpftool") or require_tool("/usr/sbin/bpftool")
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: all(run([bpftool, kind, "show", "id", number], status=None).returncode
                           for kind, number in objects), timeout=10)
    return len(objects)


@pytest.mark.any_load
def test_a_recorder_killed_as_it_starts_leaves_nothing(path, right_output):
    with Job([build("steady_job.c")]) as target:
        target.wait_for("ready")
        for earliest in (0, 0.02, 0.05, 0.1, 0.2):
            with Job([OMPBPF, "record", "-o", path, "-p", target.pid]) as recorder:
                time.sleep(random_moment(earliest, 2 * earliest + 0.01))
                kill_and_check_bpf_objects_go(recorder.pid)
        assert target.finish().stdout == right_output


@pytest.mark.parametrize("setup, earliest, latest",
                         [(GCC, 0, 1), (CLANG_SHIM, 1.1, 1.6), (GCC, 1.6, 2.4)], ids=str)
@pytest.mark.any_load
def test_a_killed_recorder_loses_at_most_a_second(user, right_output, setup, earliest, latest):
    program = user.copy(setup.build("steady_job.c"))
    path = user.home / "ompbpf.data"

    with Job([user.ompbpf, "record", "-o", path, "--", program], env=user.sudo_env) as recorder:
        recorder.wait_for("ready")
        moment = random_moment(earliest, latest)
        time.sleep(moment)
        assert kill_and_check_bpf_objects_go(recorder.pid) > 0
        assert recorder.finish(-signal.SIGKILL).stdout == right_output
    program.unlink()

    report = json.loads(user.run([user.ompbpf, "report", "--json", path]).stdout)
    assert not report["complete"]
    assert any("cut short" in note for note in report["notes"])
    assert report["wall_s"] >= moment - 1
    if moment > 1:
        assert report["regions"][0]["function"] == "checksum"
        assert report["regions"][0]["file"].endswith("steady_job.c")
        assert sum(report["states"].values()) == pytest.approx(2 * report["wall_s"], rel=0.1)


def on_small_disk(folder, kilobytes, *command):
    script = f'mount -t tmpfs -o size={kilobytes}k none "$0" && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, folder, *command]


@pytest.mark.any_load
def test_a_disk_that_fills_keeps_the_earlier_data(path, right_output):
    command = on_small_disk(path.parent, 1024, OMPBPF, "record", "-F", 4999, "-o", path, "--",
                            build("steady_job.c"))
    copy = scratch_folder() / "copy"

    with Job(command, stderr=subprocess.STDOUT) as recorder:
        recorder.wait_for("ready")
        disk = Path(f"/proc/{recorder.pid}/root{path.parent}")
        time.sleep(1.1)
        run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=4096"], status=1)
        assert recorder.wait_for("ompbpf:") == f"ompbpf: cannot write {path}: the disk is full"
        shutil.copytree(disk, copy)
        output = recorder.finish(125).stdout

    assert output.endswith(right_output.removeprefix("ready\n"))
    assert re.search(rf"{path} has the first \d", output)
    recording = Recording(copy / path.name)
    assert not recording.report["complete"]
    assert recording.report["wall_s"] > 0.5
    assert recording.folded("time", "--time", ":0.5").share("checksum") > 0.4


@pytest.mark.any_load
def test_a_disk_that_is_full_already_is_refused_before_the_command_runs(path):
    result = run(on_small_disk(path.parent, 4, OMPBPF, "record", "-o", path, "--", "echo", "ran"),
                 status=125)
    assert "the disk is full" in result.stderr
    assert result.stdout == ""


@pytest.mark.any_load
def test_a_collector_that_is_stopped_briefly_loses_nothing(path, right_output):
    with recorder_of([build("steady_job.c")], path, hz=499) as recorder:
        recorder.wait_for("ready")
        time.sleep(0.3)
        pause(recorder.pid, 1.2)
        recording = Recording(path, recorder.finish())

    assert recording.stdout == right_output
    assert recording.report["samples"]["lost"] == 0
    assert recording.complete_share > 0.98
    assert recording.thread_seconds == pytest.approx(2 * recording.report["wall_s"], rel=0.03)


def test_what_full_buffers_drop_is_counted_exactly(path, right_output):
    hz, nap_s = 9973, 2.5
    # The nap begins before the buffers fill, and ends while they are full.
    command = ["sh", "-c", f'sleep {nap_s} & exec "$0"', CLANG_SHIM.build("steady_job.c")]

    with recorder_of(command, path, hz) as recorder:
        recorder.wait_for("ready")
        time.sleep(1)
        pause(recorder.pid, 1.8)
        time.sleep(0.2)
        recording = Recording(path, recorder.finish())

    report = recording.report
    lost_s = report["samples"]["lost"] / hz
    assert recording.stdout == right_output
    assert report["complete"] and lost_s > 1
    assert recording.thread_seconds + lost_s == pytest.approx(2 * report["wall_s"] + nap_s, abs=0.2)
    assert "buffers were full" in recording.stderr
    assert any("buffers were full" in note for note in report["notes"])
    assert recording.folded("time", "--time", "0.1:1").through("checksum").seconds > 1.5


@pytest.mark.any_load
def test_processes_come_and_go_while_the_collector_is_stopped(path):
    with recorder_of(["sh", "-c", 'echo ready; exec "$0" processes 2.8', build("ever_new.c")], path,
                     hz=499) as recorder:
        recorder.wait_for("ready")
        time.sleep(0.2)
        pause(recorder.pid, 2.2)
        recording = Recording(path, recorder.finish())

    assert recording.report["complete"]
    assert recording.report["samples"]["lost"] == 0
    assert max(sum(each["states"].values()) for each in recording.report["threads"]) == \
        pytest.approx(recording.truth["all"], rel=0.03)


def test_a_stopped_target_keeps_its_time_and_its_stacks(setup, path, right_output):
    with Job([OMPBPF, "record", *setup.record_options, "-o", path, "--",
              setup.build("steady_job.c")]) as recorder:
        recorder.wait_for("ready")
        stopped_s = pause(only_child(recorder.pid), 0.8)
        recording = Recording(path, recorder.finish())

    off_cpu_s = recording.thread_seconds - recording.folded("cpu").seconds
    assert recording.stdout == right_output
    assert recording.report["samples"]["lost"] == 0
    assert recording.thread_seconds == pytest.approx(2 * recording.report["wall_s"], rel=0.05)
    assert off_cpu_s > 1.9 * stopped_s
    assert recording.folded().share("main") > 0.45
    assert any("was stopped" in note for note in recording.report["notes"])
    assert [finding["text"] for finding in programs_findings(recording.report)
            if finding["seconds"] >= stopped_s / 3] == []


@pytest.mark.parametrize("is_stopped", [False, True])
@pytest.mark.any_load
def test_a_killed_target_leaves_a_complete_profile(path, is_stopped):
    with recorder_of([CLANG_SHIM.build("steady_job.c")], path) as recorder:
        recorder.wait_for("ready")
        target = only_child(recorder.pid)
        time.sleep(0.3)
        if is_stopped:
            stop(target)
        os.kill(target, signal.SIGKILL)
        recording = Recording(path, recorder.finish(-signal.SIGKILL))

    assert "the command was ended by signal 9 (Killed)" in recording.stderr
    assert recording.report["complete"]
    assert recording.report["wall_s"] >= 0.3
    assert recording.row("regions", function="checksum")["calls"] > 0


def scribbler():
    return CLANG_SHIM.build("scribbler.c", [f"-I{ROOT}"])


@pytest.mark.parametrize("options", [[], ["--locks"]], ids=["plain", "locks"])
def test_a_target_that_scribbles_on_its_table_harms_no_command(options):
    recording = record([scribbler(), 1.5], hz=4999, options=options, policy="active")

    assert recording.report["complete"]
    assert recording.thread_seconds == pytest.approx(3 * recording.report["wall_s"], rel=0.05)
    assert recording.folded().through("vandalize").seconds == pytest.approx(1.5, rel=0.1)
    assert any("overwritten" in note for note in recording.report["notes"])
    for command in (["report", "--all"], ["locks"], ["locks", "--json"], ["flamegraph"],
                    ["export", "-f", "html"], ["export", "-f", "trace"]):
        assert recording.text(*command)


@pytest.mark.any_load
def test_a_shim_of_another_version_is_named_and_stacks_are_used():
    with Job([OMPBPF, "run", "--", scribbler(), "version"]) as target:
        target.wait_for("ready")
        recording = attach(target.pid, 0.3)
        target.finish()

    assert "its shim writes version 3 of the table, and this ompbpf reads 2" in recording.stderr
    assert recording.report["processes"][0]["source"] == "stacks"
    assert recording.row("regions", function="work")["calls"] is None
