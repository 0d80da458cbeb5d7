"""The socket to which `record --locks` has tables posted. The tests write to it as outsiders."""
import contextlib
import os
import select
import signal
import socket
from pathlib import Path

import pytest

from harness import OMPBPF, Job, Recording, build, scratch_folder, wait_until

pytestmark = pytest.mark.any_load

ADDRESS_SIZE = 108
MAX_WAITING = 256
SHELL = 'echo "ready $OMPBPF_MAILBOX"; while read -r line; do $line >/dev/null; echo ran; done'


class Recorder:
    """Records a shell that runs one command at a time, until finish()."""

    def __init__(self, cleanup):
        self.cleanup = cleanup
        self.path = scratch_folder() / "ompbpf.data"
        self.job = cleanup.enter_context(
            Job([OMPBPF, "record", "--locks", "-o", self.path, "--", "sh", "-c", SHELL]))
        self.address = ("\0" + self.job.wait_for("ready").split()[1]).ljust(ADDRESS_SIZE, "\0")

    def connect(self):
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        self.cleanup.enter_context(connection).connect(self.address)
        return connection

    def is_listening(self):
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK) as probe:
            return probe.connect_ex(self.address) == 0

    def run(self, program, argument=""):
        self.job.process.stdin.write(f"{program} {argument}\n".encode())
        self.job.wait_for("ran")

    def run_unseen(self, program, argument):
        """The program is gone before the recorder hears of it, so only its letter can count."""
        os.kill(self.job.pid, signal.SIGSTOP)
        self.run(program, argument)
        os.kill(self.job.pid, signal.SIGCONT)

    def finish(self):
        """The acquisitions of each lock, by name."""
        locks = Recording(self.path, self.job.finish()).json("locks", "--group")["locks"]
        return {lock["name"]: lock["acquisitions"] for lock in locks}


@pytest.fixture
def recorder(bpf):
    with contextlib.ExitStack() as cleanup:
        yield Recorder(cleanup)


@pytest.fixture
def memfd():
    with open(os.memfd_create("ompbpf-table"), "wb", buffering=0) as file:
        file.write(b"\xff" * 2**20)
        yield file.fileno()


def is_closed(connection):
    return bool(select.select([connection], [], [], 0)[0])


def test_letters_with_no_table_of_the_target_are_ignored(recorder, memfd):
    silent, gone, empty, wordy, foreign = (recorder.connect() for _ in range(5))
    gone.close()
    empty.send(b"")
    wordy.send(b"x" * 100_000)
    socket.send_fds(foreign, [b""], [memfd])
    recorder.run_unseen(build("lock_many.c", openmp=False), 3)

    wait_until(lambda: all(map(is_closed, (empty, wordy, foreign))))
    assert recorder.is_listening() and not is_closed(silent)
    assert sorted(recorder.finish().values()) == [2, 3]


@pytest.mark.parametrize("messages", ["pipe", "memfd+pipe", "memfd pipe", "none none pipe"])
def test_an_outsiders_descriptor_is_never_closed_and_ends_the_service(recorder, memfd, messages):
    """Closing some descriptors blocks. A pipe does not, and its reader sees whether it was."""
    reader, writer = os.pipe()
    recorder.cleanup.callback(os.close, reader)
    descriptors = {"pipe": [writer], "memfd": [memfd], "memfd+pipe": [memfd, writer], "none": []}
    connection = recorder.connect()
    for message in messages.split():
        socket.send_fds(connection, [b""], descriptors[message])
    os.close(writer)
    recorder.run(build("lock_counts.c", openmp=False))

    assert not is_closed(reader)
    wait_until(lambda: not recorder.is_listening())
    assert not is_closed(reader)
    assert recorder.finish()["hammered"] == 60_000


def test_idle_connections_are_held_only_up_to_a_limit(recorder):
    program = build("lock_many.c", openmp=False)
    connections = []
    for _ in range(2):
        connections += [recorder.connect() for _ in range(MAX_WAITING - 10)]
        last = recorder.connect()
        last.send(b"")
        recorder.run_unseen(program, 3)
        wait_until(lambda: is_closed(last))

    assert sum(not is_closed(each) for each in connections) <= MAX_WAITING
    assert len(list(Path(f"/proc/{recorder.job.pid}/fd").iterdir())) < len(connections)
    assert sorted(recorder.finish().values()) == [4, 6]
