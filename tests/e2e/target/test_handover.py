"""Under `record --locks`, the counts of a process that is gone before the recorder hears of it."""
import contextlib
import os
import signal
from pathlib import Path

import pytest

from harness import OMPBPF, Job, Recording, build, record, run, scratch_folder, wait_until

pytestmark = pytest.mark.any_load

SHELL = 'echo "ready $$"; while read -r line; do eval "$line" >/dev/null; echo ran; done'
CLOSING_ALL = "/usr/bin/python3 -c 'import subprocess, sys; subprocess.run(sys.argv[1:])'"
AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
WITHOUT_IPC_OWNER = ["setpriv", "--bounding-set=-ipc_owner"]


class Recorder:
    """Records a shell that runs one command at a time, with no other program's segments in view."""

    def __init__(self, cleanup, ompbpf, launcher=()):
        self.path = scratch_folder() / "ompbpf.data"
        self.job = cleanup.enter_context(Job(["unshare", "--ipc", *launcher, ompbpf, "record",
                                              "--locks", "-o", self.path, "--", "sh", "-c", SHELL]))
        self.shell = int(self.job.wait_for("ready").split()[1])
        self.namespace = cleanup.enter_context(open(f"/proc/{self.shell}/ns/ipc"))

    def run(self, line):
        self.job.process.stdin.write(f"{line}\n".encode())
        self.job.wait_for("ran")

    def run_unseen(self, line):
        os.kill(self.job.pid, signal.SIGSTOP)
        self.run(line)
        os.kill(self.job.pid, signal.SIGCONT)

    def segment_modes(self):
        namespace = f"--ipc=/proc/{os.getpid()}/fd/{self.namespace.fileno()}"
        rows = run(["nsenter", namespace, "cat", "/proc/sysvipc/shm"]).stdout.splitlines()[1:]
        return [int(row.split()[2], 8) & 0o777 for row in rows]

    def finish(self):
        return Recording(self.path, self.job.finish())


@pytest.fixture
def start(bpf, user):
    with contextlib.ExitStack() as cleanup:
        yield lambda *launcher: Recorder(cleanup, user.ompbpf, launcher)


@pytest.fixture
def program(user):
    """It locks `last` twice."""
    return user.copy(build("lock_many.c", openmp=False))


def acquisitions_of_last(recording):
    locks = recording.json("locks", "--group")["locks"]
    return sum(lock["acquisitions"] for lock in locks if lock["name"] == "last")


@pytest.mark.parametrize("launcher", [
    "", CLOSING_ALL, AS_NOBODY, "unshare --pid --fork --mount-proc --net",
    f"{AS_NOBODY} unshare --user --map-root-user",
], ids=["plain", "closed-descriptors", "other-user", "container", "rootless-container"])
def test_a_process_that_is_never_seen_alive_is_counted(start, program, launcher):
    recorder = start()
    recorder.run_unseen(f"{launcher} {program}")
    recording = recorder.finish()

    assert acquisitions_of_last(recording) == 2, recording.stderr
    assert recorder.segment_modes() == []


def test_a_root_with_a_containers_rights_gets_another_users_counts(start, program):
    recorder = start(*WITHOUT_IPC_OWNER)
    recorder.run_unseen(f"{AS_NOBODY} {program}")

    assert acquisitions_of_last(recorder.finish()) == 2


def test_thousands_of_short_children_fit_in_a_limited_address_space(bpf, program):
    path = scratch_folder() / "ompbpf.data"
    loop = f"for i in $(seq 3000); do {program}; done >/dev/null"
    recording = Recording(path, run(["prlimit", f"--as={8_000_000 * 1024}", OMPBPF, "record",
                                     "--locks", "-o", path, "--", "sh", "-c", loop]))

    assert acquisitions_of_last(recording) == 6000
    assert not any("process" in note.lower() for note in recording.report["notes"])


def test_processes_whose_counts_are_lost_share_one_note(start, program):
    """In an IPC namespace of its own, a process cannot hand its table over."""
    recorder = start()
    recorder.run_unseen("; ".join([f"unshare --ipc {program}"] * 5))
    notes = [note for note in recorder.finish().report["notes"] if "exact lock counts" in note]

    assert len(notes) == 1 and notes[0].startswith("5 processes (")


def test_processes_that_are_stopped_share_one_note():
    script = "for i in 1 2 3 4; do sleep 0.3 & all=\"$all $!\"; done; sleep 0.1; " \
        "kill -STOP $all; sleep 0.1; kill -CONT $all; wait"
    notes = [note for note in record(["sh", "-c", script]).report["notes"] if "stopped for" in note]

    assert len(notes) == 1 and notes[0].startswith("4 processes (")


def test_strangers_have_no_socket_to_reach_and_no_table_to_open(start, program):
    recorder = start()
    os.kill(recorder.job.pid, signal.SIGSTOP)
    recorder.run(program)
    files = [os.readlink(each) for each in Path(f"/proc/{recorder.job.pid}/fd").iterdir()]
    sockets = Path("/proc/net/unix").read_text().splitlines()[1:]
    with_address = {f"socket:[{row.split()[6]}]" for row in sockets if len(row.split()) > 7}

    assert not with_address.intersection(files)
    assert set(recorder.segment_modes()) == {0o700, 0o444}  # tables, and the beacon
    assert sorted(os.listdir(f"/proc/{recorder.shell}/fd")) == ["0", "1", "2"]


def test_a_recorder_that_is_killed_leaves_no_segment_and_the_command_runs_on(start, program):
    recorder = start()
    os.kill(recorder.job.pid, signal.SIGSTOP)
    recorder.run(f"{program}; {program}")
    waiting = len(recorder.segment_modes())
    os.kill(recorder.job.pid, signal.SIGKILL)
    recorder.job.process.wait()
    recorder.run(program)
    recorder.job.finish(-signal.SIGKILL)

    assert waiting >= 3
    wait_until(lambda: recorder.segment_modes() == [], timeout=10)
