"""Paths that a target names are opened with its own rights, and only if they are plain files."""
import os
import shutil
import stat
from pathlib import Path

import pytest

from harness import GCC, lopsided, record, scratch_folder
from harness.lopsided import HZ, record_running

SECONDS = 0.1


def as_user(user, *command):
    return ["setpriv", f"--reuid={user.uid}", f"--regid={user.gid}", "--clear-groups", *command]


def make_fifo(path, _):
    os.mkfifo(path, 0o666)


def make_device(path, _):
    os.mknod(path, stat.S_IFCHR | 0o666, os.stat("/dev/zero").st_rdev)


def make_unreadable(path, secret):
    shutil.copy(secret, path)
    os.chmod(path, 0o600)


def link_to_unreadable(path, secret):
    closed = scratch_folder()
    closed.chmod(0o700)
    os.symlink(shutil.copy(secret, closed), path)


def replace(path, make, secret):
    make(f"{path}.new", secret)
    os.rename(f"{path}.new", path)


def own_copy(user, program):
    copy = Path(shutil.copy(program, user.home))
    os.chown(copy, user.uid, user.gid)
    return copy


TRAPS = [make_fifo, make_device, make_unreadable, link_to_unreadable]


@pytest.mark.parametrize("make", [None, *TRAPS], ids=lambda make: getattr(make, "__name__", "none"))
def test_a_debug_link(bpf, user, make):
    program = lopsided.strip(own_copy(user, GCC.build("lopsided.c")))
    if make:
        replace(f"{program}.debug", make, f"{program}.debug")
    recording = record(as_user(user, program, SECONDS), hz=HZ, timeout=10)
    region, = recording.report["regions"]

    assert region["wall_s"] == pytest.approx(recording.truth["solve"], rel=0.1)
    assert (b"heavy" in recording.path.read_bytes()) == (make is None)


@pytest.mark.parametrize("make", TRAPS, ids=lambda make: make.__name__)
def test_a_mapped_path(bpf, user, make):
    program = own_copy(user, GCC.build("lopsided.c"))
    with user.start([program, SECONDS, "wait"]) as job:
        job.wait_for()
        for path in (program, f"{program} (deleted)"):
            replace(path, make, GCC.build("two_callers.c"))
        recording, (truth,) = record_running([job])

    lopsided.check(recording, "main", truth=truth)
    assert b"two_callers" not in recording.path.read_bytes()


@pytest.mark.parametrize("make", TRAPS, ids=lambda make: make.__name__)
@pytest.mark.any_load
def test_the_path_of_a_process_that_has_gone(bpf, user, make):
    program = own_copy(user, GCC.build("lopsided.c"))
    make(f"{program}.trap", GCC.build("two_callers.c"))
    script = lopsided.behind_the_collectors_back(f'"$@"; mv {program}.trap {program}')
    recording = record([*script, *as_user(user, program, 0.03)], timeout=10)

    assert f"{program} was gone, overwritten or unreadable" in recording.stderr
    assert recording.folded().through("[unknown]").seconds >= recording.truth["heavy"] * 0.9
    assert b"two_callers" not in recording.path.read_bytes()
