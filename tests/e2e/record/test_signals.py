"""The command sees each signal as it would alone, and the caller sees the command's ending."""
import os
import resource
import signal
import time
from pathlib import Path

import pytest

from harness import (OMPBPF, Job, Recording, Terminal, as_sudoer, build, run, scratch_folder,
                     wait_until)

pytestmark = [pytest.mark.usefixtures("bpf"), pytest.mark.any_load]

CATCHABLE = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})
# The highest signal is delivered last, so its echo follows that of any second copy.
LAST = signal.SIGRTMAX


def echo(*uncaught):
    return [build("signal_echo.c", openmp=False), *map(int, uncaught)]


@pytest.fixture
def path():
    return scratch_folder() / "ompbpf.data"


def recording_of(command, path):
    return [OMPBPF, "record", "-o", path, "--", *command]


def start(job):
    """Returns the command's pid."""
    return int(job.wait_for("ready").split()[1])


def echoes(job, through=None, last=LAST):
    """The signals that the command has got since the last call."""
    os.kill(through or job.pid, last)
    numbers = [int(job.wait_for("got").split()[1])]
    while numbers[-1] != last:
        numbers.append(int(job.wait_for("got").split()[1]))
    return numbers[:-1]


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["pid", "group"])
def test_every_signal_arrives_once_and_the_profile_is_finished(path, send):
    with Job(recording_of(echo(), path)) as job:
        start(job)
        for number in CATCHABLE[:-1]:
            send(job.pid, number)
            assert job.wait_for("got") == f"got {int(number)} 0"
        assert echoes(job) == []
        job.finish()

    assert Recording(path).report["complete"]


def test_a_signal_to_the_pid_is_not_taken_for_an_earlier_one_to_the_group(path):
    with Job(recording_of(echo(), path)) as job:
        start(job)
        for send in (os.killpg, os.kill, os.kill, os.killpg, os.killpg, os.kill):
            send(job.pid, signal.SIGUSR1)
            assert echoes(job) == [signal.SIGUSR1]


def test_a_continue_that_was_held_back_does_not_undo_a_later_stop(path):
    with Job(recording_of(echo(), path)) as job:
        start(job)
        os.kill(job.pid, signal.SIGCONT)
        time.sleep(0.005)
        os.killpg(job.pid, signal.SIGTSTP)
        assert echoes(job)[-1] == signal.SIGTSTP


def test_real_time_signals_keep_their_number_and_value(path):
    with Job(recording_of(echo(), path)) as job:
        start(job)
        for send in [os.kill, os.killpg] * 20:
            send(job.pid, signal.SIGRTMIN)
        assert echoes(job) == [signal.SIGRTMIN] * 40
        run(["/bin/kill", "--queue", 77, "-s", int(signal.SIGRTMIN), job.pid])
        assert job.wait_for("got") == f"got {int(signal.SIGRTMIN)} 77"


def test_one_signal_to_the_pid_and_then_the_group_as_from_timeout(path):
    with Job(recording_of(echo(), path)) as job:
        start(job)
        for _ in range(10):
            os.kill(job.pid, signal.SIGTERM)
            os.killpg(job.pid, signal.SIGTERM)
            assert echoes(job) == [signal.SIGTERM]


def test_a_command_in_a_group_of_its_own_still_gets_the_groups_signals(path):
    command = ["perl", "-e", "setpgrp; exec @ARGV", *echo()]

    with Job(recording_of(command, path)) as job:
        start(job)
        os.killpg(job.pid, signal.SIGUSR1)
        assert echoes(job) == [signal.SIGUSR1]


def test_a_warning_signal_does_not_end_the_recording(path):
    with Job(recording_of(echo(), path)) as job:
        start(job)
        os.killpg(job.pid, signal.SIGUSR1)
        time.sleep(0.3)
        job.finish()

    assert Recording(path).report["wall_s"] > 0.25


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["pid", "group"])
def test_the_job_stops_and_continues_with_its_command(path, send):
    with Job(recording_of(echo(signal.SIGTSTP), path)) as job:
        command = start(job)
        for _ in range(2):
            send(job.pid, signal.SIGTSTP)
            wait_until(lambda: state(job.pid) == "T", timeout=10)
            assert os.WSTOPSIG(os.waitpid(job.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
            assert state(command) == "T"
            send(job.pid, signal.SIGCONT)
            assert echoes(job) == [signal.SIGCONT]
        job.finish()

    assert Recording(path).report["complete"]


def test_a_command_that_stops_its_group_stops_a_root_recorder_too(user):
    command = recording_of(["sh", "-c", "kill -TSTP 0; echo continued"], user.home / "ompbpf.data")

    with Job(command, env=user.sudo_env, cwd=user.home) as job:
        wait_until(lambda: state(job.pid) == "T", timeout=10)
        os.killpg(job.pid, signal.SIGCONT)
        assert job.finish().stdout == "continued\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGUSR1],
                         ids=lambda number: number.name)
def test_the_recorder_dies_by_the_commands_signal_without_a_core(path, number):
    def allow_cores():
        hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
        resource.setrlimit(resource.RLIMIT_CORE, (hard, hard))

    command = ["prlimit", "--core=0", *echo(number)]
    with Job(recording_of(command, path), preexec_fn=allow_cores, cwd=path.parent) as job:
        start(job)
        os.kill(job.pid, number)
        status = os.waitpid(job.pid, 0)[1]

    assert os.WIFSIGNALED(status) and os.WTERMSIG(status) == number and not os.WCOREDUMP(status)
    assert Recording(path).report["complete"]
    assert f"ended by signal {int(number)} " in " ".join(Recording(path).report["notes"])


def test_under_nohup_a_hangup_ends_nothing(path):
    with Job(["nohup", *recording_of(["sh", "-c", "echo ready; cat"], path)]) as job:
        job.wait_for("ready")
        os.killpg(job.pid, signal.SIGHUP)
        os.kill(job.pid, signal.SIGHUP)
        time.sleep(0.3)
        job.finish()

    assert Recording(path).report["wall_s"] > 0.25


def test_a_signal_ends_a_recorder_whose_pipe_is_never_read():
    reader, writer = os.pipe()
    os.write(writer, bytes(65536))

    with Job([OMPBPF, "record", "-o", "-", "--", "true"], stdout=writer) as job:
        wait_until(lambda: "pipe" in Path(f"/proc/{job.pid}/wchan").read_text(), timeout=10)
        job.process.terminate()
        assert job.process.wait(10) == -signal.SIGTERM
    os.close(reader)
    os.close(writer)


@pytest.mark.parametrize("sudo", ["", "sudo"])
def test_the_terminals_keys(user, sudo):
    program = user.copy(echo()[0])
    record = f"{sudo} {user.ompbpf} record -- {program}"
    shell = ["env", "PS1=prompt ", "HISTFILE=", "bash", "--norc"]

    with Terminal(as_sudoer(user, shell) if sudo else shell, rows=60, cwd=user.home) as terminal:
        terminal.send(f"clear; {record} {int(signal.SIGTSTP)}", "Enter")
        terminal.wait_for("ready")
        terminal.send("C-z")
        terminal.wait_for("Stopped")
        terminal.send("fg", "Enter")
        terminal.wait_for(f"got {int(signal.SIGCONT)} ")
        terminal.send("C-c")
        terminal.wait_for("waiting for")
        terminal.send("C-d")
        screen = wait_until(lambda: (now := terminal.screen()).rstrip().endswith("prompt") and now)
        assert screen.count("got ") == 2

        terminal.send(f"clear; for i in 1 2; do {record} 2; done; echo went on", "Enter")
        wait_until(lambda: "ready" in (now := terminal.screen()) and "got" not in now)
        terminal.send("C-c")
        screen = terminal.wait_for("recorded", "prompt")
        assert screen.count("ready") == 1 and "went on" not in screen


@pytest.mark.parametrize("sender", ["root", "user"])
def test_under_sudo_without_a_terminal(user, sender):
    command = ["sudo", user.ompbpf, "record", "--", user.copy(echo()[0]), int(signal.SIGHUP)]
    as_sender = run if sender == "root" else user.run

    # Without a terminal all of them share one group, and sudo passes its signals on as well.
    with Job(["setsid", "--wait", *as_sudoer(user, command)], cwd=user.home) as job:
        sudo = os.getpgid(start(job))
        for _ in range(3):
            as_sender(["sh", "-c", f"kill -USR1 -{sudo}; sleep 0.1"])
            assert echoes(job, sudo, last=signal.SIGUSR2) == [signal.SIGUSR1]
            os.kill(sudo, signal.SIGUSR1)
            assert job.wait_for("got") == f"got {int(signal.SIGUSR1)} 0"
            assert echoes(job, sudo, last=signal.SIGUSR2) == []
        os.killpg(sudo, signal.SIGHUP)
        assert "ended by signal 1 " in job.finish(None).stderr

    assert Recording(user.home / "ompbpf.data").report["complete"]
