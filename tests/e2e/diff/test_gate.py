"""`diff --fail-above` passes only whole, successful runs."""
import functools
import json
import shutil
import subprocess

import pytest

from harness import GCC, OMPBPF, Job, Recording, check_schema, ompbpf, record, scratch_folder

pytestmark = pytest.mark.any_load


def script(text, **options):
    return record(["sh", "-c", text, GCC.build("steady_job.c")], **options)


@functools.cache
def whole():
    return script("sleep 0.3")


@pytest.mark.parametrize("text, fault", [
    ("sleep 0.05; exit 2", "failed: its command exited with status 2"),
    ("sleep 0.05; kill -KILL $$", "failed: its command was ended by signal 9"),
    ('sleep 0.5 | timeout 0.3 "$0"; true', "failed: process"),
    ("sleep 0.05; kill -TERM $PPID; exec sleep 5", "was cut short by a signal"),
])
def test_a_run_that_is_not_whole_fails_the_gate_and_is_named(text, fault):
    assert_fails_the_gate(script(text, status=None), fault)


def test_a_run_that_outlives_its_recording_fails_the_gate(bpf):
    path = scratch_folder() / "ompbpf.data"
    with Job([OMPBPF, "record", "-o", path, "-d", 0.2, "cat"], stderr=subprocess.STDOUT) as job:
        job.wait_for("ompbpf: recorded")
        cut = Recording(path, job.finish())
    assert [cut.report[key] for key in ("complete", "stopped_by", "exit")] == \
        [True, "duration", None]
    assert_fails_the_gate(cut, "was cut short by -d")


def test_regions_of_timed_recordings_pass_unless_the_program_failed_in_one(bpf):
    def timed(status):
        path = scratch_folder() / "ompbpf.data"
        command = ["sh", "-c", f'"$0" {status}; cat', GCC.build("exit_status.c")]
        with Job([OMPBPF, "record", "-o", path, "-d", 1, "--", *command],
                 stderr=subprocess.STDOUT) as job:
            job.wait_for("ompbpf: recorded")
            job.finish()
        return path

    gate = ["diff", "--fail-above", 1000, "--region", "main"]
    good, bad = timed(0), timed(3)
    ompbpf(*gate, good, good)
    for pair in ((good, bad), (bad, good)):
        assert f"{bad} failed: process" in ompbpf(*gate, *pair, status=1).stderr


def assert_fails_the_gate(bad, fault):
    for old, new, side in ((whole(), bad, "new"), (bad, whole(), "old")):
        command = ["diff", "--fail-above", 1000, old.path, new.path]
        result = ompbpf(*command, status=1)
        assert f"{bad.path} {fault}" in result.stderr
        assert fault in " ".join(result.stdout.split())
        assert "Faster" not in result.stdout and "Slower" not in result.stdout

        document = check_schema(json.loads(ompbpf(*command, "--json", status=1).stdout), "diff")
        assert not document["comparable"]
        assert document[side]["file"] == str(bad.path) and document[side]["fault"].startswith(fault)
    ompbpf("diff", whole().path, bad.path)


def test_a_helper_that_fails_does_not_fail_the_gate():
    new = script("sh -c 'sleep 0.05; exit 1'; true")
    ompbpf("diff", "--fail-above", 1000, whole().path, new.path)


def test_a_profile_that_a_failed_start_left_in_place_does_not_pass():
    path = shutil.copy(whole().path, scratch_folder())
    ompbpf("diff", "--fail-above", 5, whole().path, path)
    ompbpf("record", "-o", path, "--", "env", "./typo", status=127)
    assert "a later run" in ompbpf("diff", "--fail-above", 5, whole().path, path, status=1).stderr


def test_an_entry_of_a_list_may_match_in_either_profile():
    new = script("sleep 0.05")
    pids = ",".join(str(run.report["processes"][0]["pid"]) for run in (whole(), new))
    ompbpf("diff", "--pid", pids, whole().path, new.path)
    refusal = ompbpf("diff", "--pid", f"{pids},0", whole().path, new.path, status=1)
    assert "no process has the pid 0" in refusal.stderr
