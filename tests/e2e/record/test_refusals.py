"""What cannot be done gets one clear message and the documented status, and loses nothing."""
import contextlib
import os
import re
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

from harness import (OMPBPF, ROOT, Job, build, ompbpf, require_root, require_tool, run,
                     scratch_folder, without_btf)

pytestmark = pytest.mark.any_load

BPF = ["--sampler", " BPF"]
KEPT = ROOT / "tests" / "data" / "format-1.data"
FILES = {"ompbpf.data": KEPT.read_bytes(), "ompbpf.data.old": KEPT.read_bytes() + bytes(4096)}


def assert_one_message(result, *phrases):
    assert re.fullmatch(r"ompbpf: .+\n(  .+\n)?", result.stderr), result.stderr
    assert all(phrase in result.stderr for phrase in phrases), result.stderr
    assert result.stdout == ""


@pytest.fixture
def folder():
    """A folder with earlier profiles, which must still be all that it holds after the test."""
    path = scratch_folder()
    for name, contents in FILES.items():
        (path / name).write_bytes(contents)
    yield path
    assert {each.name: each.read_bytes() for each in path.iterdir()} == FILES


def test_no_privilege(user):
    result = user.run([user.ompbpf, "record", *BPF, "--", "touch", "ran"], status=125)

    assert_one_message(result, "needs root", "sudo")
    assert os.listdir(user.home) == []


def test_a_root_without_capabilities(folder):
    require_root()
    result = run(["setpriv", "--bounding-set=-all", OMPBPF, "record", *BPF, "--", "touch", "ran"],
                 status=125, cwd=folder)

    assert_one_message(result, "CAP_SYS_ADMIN", "container")


@pytest.mark.parametrize("command, status", [(["record", "true"], 125), (["report"], 1)])
@pytest.mark.parametrize("elevate", [["chmod", "u+s"], ["setcap", "cap_bpf+p"]], ids=str)
def test_an_elevated_copy_refuses_to_run(user, elevate, command, status):
    require_root()
    os.chown(user.ompbpf, 0, user.gid)
    user.ompbpf.chmod(0o750)
    run([require_tool(elevate[0]), *elevate[1:], user.ompbpf])
    try:
        result = user.run([user.ompbpf, *command], status=status)
    finally:
        user.ompbpf.unlink()

    assert_one_message(result, "refusing to run set-uid", "sudo")


def test_no_btf(bpf, folder):
    result = run(without_btf(OMPBPF, "record", *BPF, "--", "touch", "ran"), status=125, cwd=folder)

    assert_one_message(result, "no BTF", "CONFIG_DEBUG_INFO_BTF")


def test_a_pid_that_is_gone(bpf, folder):
    with subprocess.Popen(["true"]) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        zombie = ompbpf("record", "-p", process.pid, status=125, cwd=folder)
    reaped = ompbpf("record", "-p", process.pid, status=125, cwd=folder)

    assert_one_message(zombie, str(process.pid), "has exited")
    assert_one_message(reaped, str(process.pid), "no such process")


def test_a_thread_instead_of_its_process(bpf, folder):
    with Job([build("steady_job.c")]) as job:
        job.wait_for("ready")
        worker = next(tid for tid in os.listdir(f"/proc/{job.pid}/task") if int(tid) != job.pid)
        result = ompbpf("record", "-p", worker, status=125, cwd=folder)

    assert_one_message(result, f"use -p {job.pid}")


@pytest.mark.parametrize("starter", ["record", "run"])
@pytest.mark.parametrize("command, status, phrase", [
    ("no-such-command", 127, "command not found"),
    ("./ompbpf.data", 126, "Permission denied"),
])
def test_a_command_that_cannot_run(bpf, folder, starter, command, status, phrase):
    assert_one_message(ompbpf(starter, "--", command, status=status, cwd=folder), command, phrase)


@pytest.mark.parametrize("output", ["missing/out.data", ".", "%r.data"])
def test_an_impossible_output(bpf, folder, output):
    result = ompbpf("record", "-o", output, "--", "touch", "ran", status=125, cwd=folder)

    assert_one_message(result, output.removesuffix(".data"))


def test_an_output_that_only_root_could_write(bpf, folder, user):
    result = ompbpf("record", "--", "touch", user.home / "ran", status=125, cwd=folder,
                    env=user.sudo_env)

    assert_one_message(result, "ompbpf.data", "Permission denied")
    assert os.listdir(user.home) == []


def test_a_rate_above_the_kernels_limit(bpf, folder):
    limit = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    result = ompbpf("record", "-F", limit + 1, "--", "touch", "ran", status=125, cwd=folder)

    assert_one_message(result, f"limit of {limit} Hz", "perf_event_max_sample_rate")


def test_a_missing_shim(bpf, folder):
    alone = shutil.copy(OMPBPF, scratch_folder())

    assert_one_message(run([alone, "record", "true"], status=125, cwd=folder), "libompbpf.so")
    assert_one_message(run([alone, "run", "true"], status=1), "libompbpf.so")


@pytest.mark.parametrize("command", [["report"], ["flamegraph", "-o", "out.svg"],
                                     ["export", "-f", "folded"]], ids=lambda command: command[0])
def test_a_file_that_is_not_a_profile(command):
    folder = scratch_folder()
    (folder / "ompbpf.data").write_text("some text")
    assert_one_message(ompbpf(*command, status=1, cwd=folder), "ompbpf.data", "not a")


def edited(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)


@pytest.mark.parametrize("spoil, phrase", [
    (lambda path: os.truncate(path, path.stat().st_size // 2), "its end is missing"),
    (lambda path: edited(path, "UPDATE frames SET line = line + 1"), "checksum"),
    (lambda path: edited(path, "PRAGMA application_id = 7"), "not an ompbpf profile"),
    (lambda path: edited(path, "PRAGMA user_version = 4"), "reads formats up to 3"),
    (lambda path: edited(path, "UPDATE contents SET row_count = 1e9"), "2 GiB"),
    (lambda path: os.truncate(path, 0) or os.truncate(path, 2**40), "not an ompbpf profile"),
], ids=["truncated", "corrupt", "foreign", "newer", "too many rows", "a terabyte of zeros"])
def test_every_reader_refuses_a_bad_profile_in_little_memory(spoil, phrase):
    bad = Path(shutil.copyfile(KEPT, scratch_folder() / "bad.data"))
    out = bad.with_name("out")
    spoil(bad)

    for command in (["report"], ["locks"], ["annotate"], ["flamegraph", "-o", out], ["diff", KEPT],
                    ["export", "-f", "html", "-o", out], ["merge", "-o", out]):
        result = run(["prlimit", f"--as={256 << 20}", OMPBPF, *command, bad], status=1)
        assert_one_message(result, "bad.data", phrase)
    assert list(bad.parent.iterdir()) == [bad]


@pytest.mark.parametrize("arguments, phrase", [
    ([], "nothing to record"),
    (["-p", "1", "true"], "not both"),
    (["-p", "12,x"], "-p needs a whole number"),
    (["-p", ""], "-p was given an empty list"),
    (["--sampler", "gdb", "true"], "--sampler needs bpf or perf"),
    (["-F", "0", "true"], "-F needs a whole number"),
    (["-d", "nan", "true"], "-d needs a positive number"),
    (["-d", "1s", "true"], "-d needs a positive number"),
    (["-o", "", "true"], "-o needs a file name"),
    (["--locks", "--no-shim", "true"], "cannot go with"),
    (["--bogus", "true"], "unrecognized option"),
], ids=str)
def test_wrong_usage_of_record_is_not_mistaken_for_the_commands_status(folder, arguments, phrase):
    assert phrase in ompbpf("record", *arguments, status=125, cwd=folder).stderr


@pytest.mark.parametrize("arguments", [[], ["bogus"], ["run"], ["doctor", "extra"]], ids=str)
def test_wrong_usage_of_the_rest(arguments):
    assert "--help" in ompbpf(*arguments, status=2).stderr
