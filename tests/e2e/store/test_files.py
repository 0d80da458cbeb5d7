"""No command loses a file of the user's, or gives away a secret."""
import gzip
import shutil
import stat
import sys

import pytest

from harness import (OMPBPF, ROOT, Job, Recording, attach, build, ompbpf, record, require_tool, run,
                     scratch_folder)

pytestmark = pytest.mark.any_load

KEPT = ROOT / "tests" / "data" / "format-1.data"
SECRETS = ["--password=hunter2", "--token", "hunter2", "API_KEY=hunter2", "db://ann:hunter2@host"]


def contents(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir()}


@pytest.fixture
def folder():
    path = scratch_folder()
    shutil.copy(KEPT, path / "ompbpf.data")
    shutil.copy(KEPT, path / "ompbpf.data.old")
    return path


def test_a_mistyped_command_displaces_nothing(bpf, folder):
    before = contents(folder)
    for _ in range(2):
        result = ompbpf("record", "--", "env", "X=1", "./typo", cwd=folder, status=127)
    assert before.items() <= contents(folder).items()
    assert "in ompbpf.data.new" in result.stderr
    assert "ompbpf.data is not the latest run" in ompbpf("report", cwd=folder).stderr


def test_a_script_that_outlives_its_failed_program_keeps_the_last_good_profile(bpf, folder):
    for _ in range(2):
        ompbpf("record", "--", "sh", "-c", '"$0" 3; true', build("exit_status.c"), cwd=folder)
    assert contents(folder)["ompbpf.data.old"] == KEPT.read_bytes()
    assert (folder / "ompbpf.data.failed").exists()


def test_a_run_that_cannot_take_its_name_says_where_it_is(bpf, folder):
    result = ompbpf("record", "--", "sh", "-c", "sleep 0.05; echo mine >ompbpf.data", cwd=folder,
                    status=125)
    assert (folder / "ompbpf.data").read_text() == "mine\n"
    assert "ompbpf.data.new has the first" in result.stderr
    assert Recording(folder / "ompbpf.data.new").report["complete"]


def test_the_executable_is_not_replaced(bpf, folder):
    shutil.copy(shutil.which("true"), folder / "app")
    before = contents(folder)
    result = ompbpf("record", "-o", "app", "--", "./app", cwd=folder, status=125)
    assert "not an ompbpf profile" in result.stderr
    assert contents(folder) == before


@pytest.mark.parametrize("command", [
    ["flamegraph", "-o"], ["export", "-f", "folded", "-o"], ["annotate", "-s", "count", "--asm"],
    ["diff", KEPT, "--flamegraph"]], ids=lambda command: command[0])
def test_no_output_replaces_a_profile(folder, command):
    (folder / "link").symlink_to("ompbpf.data")
    before = contents(folder)
    for name in ("ompbpf.data", "link", "ompbpf.data-journal"):
        assert "is a profile" in ompbpf(*command, name, KEPT, cwd=folder, status=1).stderr
    assert contents(folder) == before


def test_a_profile_is_synced_before_it_displaces_another(folder):
    calls = run([require_tool("strace"), "-e", "trace=/^(fsync|rename)", OMPBPF, "merge", "-o",
                 "ompbpf.data", KEPT], cwd=folder).stderr
    assert calls.startswith("fsync(") and "rename" in calls


def test_a_command_may_rename_the_profile(bpf, user):
    script = "sleep 0.05; mv ompbpf.data moved.data; sleep 0.05"
    result = run([user.ompbpf, "record", "--", "sh", "-c", script], cwd=user.home,
                 env=user.sudo_env)
    path = user.home / "moved.data"
    assert Recording(path).report["complete"] and str(path) in result.stderr
    assert (path.stat().st_uid, stat.S_IMODE(path.stat().st_mode)) == (user.uid, 0o600)


def test_secrets_reach_neither_the_profile_nor_its_exports():
    child = [sys.executable, "-c", "import time; time.sleep(0.2)", *SECRETS]
    launched = record(["sh", "-c", '"$@"; true --secret hunter2', "sh", *child])
    with Job([sys.executable, "-c", "print('ready', flush=True); input()", *SECRETS]) as target:
        target.wait_for("ready")
        attached = attach(target.pid, 0.1)

    for recording in (launched, attached):
        assert recording.report["processes"][-1]["command"].endswith(
            "--password=*** --token *** API_KEY=*** db://ann:***@host")
        assert b"hunter2" not in recording.path.read_bytes()
    for form in ("html", "trace", "speedscope", "pprof"):
        data = ompbpf("export", "-f", form, "-o", "-", launched.path, text=False).stdout
        assert b"hunter2" not in (gzip.decompress(data) if form == "pprof" else data)
