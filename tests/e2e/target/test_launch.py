"""`record -- CMD` and `run` start the command as a shell would, and pass on how it ended."""
import os
import resource
import shutil
import signal
import socket
import time

import pytest

from harness import (BUILD, OMPBPF, Job, Recording, Terminal, build, ompbpf, record, run,
                     scratch_folder)

INHERITED = ["grep", "-hE", r"^(Sig(Blk|Ign)|Cpus_allowed:|Umask|Max )", "/proc/self/status",
             "/proc/self/limits"]


def short_run(compiler="clang"):
    return [build("two_callers.c", compiler), 0.005, 0.05]


def unusual_start():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, 4000))
    os.umask(0o027)


@pytest.mark.parametrize("command", [INHERITED, ["ls", "/proc/self/fd"]], ids=["state", "files"])
@pytest.mark.any_load
def test_the_command_inherits_what_it_would_without_ompbpf(command):
    bare = run(command, preexec_fn=unusual_start)

    assert record(command, preexec_fn=unusual_start).stdout == bare.stdout != ""


@pytest.mark.parametrize("ending, status", [("exit 42", 42), ("kill -SEGV $$", -signal.SIGSEGV)])
@pytest.mark.any_load
def test_streams_and_status_are_the_commands(ending, status):
    recording = record(["sh", "-c", f"ulimit -c 0; cat; echo oops >&2; {ending}"], input="in\n",
                       status=status)

    assert recording.stdout == "in\n"
    assert recording.stderr.startswith("oops\nompbpf: recorded ")
    assert recording.report["complete"]


@pytest.mark.any_load
def test_run_becomes_the_command_without_privilege(user):
    script = 'echo $$ "$OMP_TOOL_LIBRARIES"; exit 7'

    with user.start([user.ompbpf, "run", "sh", "-c", script]) as job:
        assert job.finish(7).stdout == f"{job.pid} {user.ompbpf.parent}/libompbpf.so\n"


@pytest.mark.parametrize("options", [[], ["--locks"]], ids=["plain", "locks"])
@pytest.mark.parametrize("name, mode", [("a b:c", 0o755), ("private", 0o700)])
@pytest.mark.any_load
def test_a_shim_in_an_awkward_folder_is_still_loaded(bpf, user, options, name, mode):
    folder = scratch_folder() / name
    folder.mkdir(mode)
    for path in (OMPBPF, *BUILD.glob("libompbpf*.so")):
        shutil.copy(path, folder)
    program, *arguments = short_run()

    result = run([folder / "ompbpf", "record", *options, "--", user.copy(program), *arguments],
                 cwd=user.home, env={**user.sudo_env, "TMPDIR": user.home})

    assert "ld.so" not in result.stderr
    assert Recording(user.home / "ompbpf.data").report["processes"][0]["source"] == "ompt"


@pytest.mark.parametrize("options", [[], ["--locks"]], ids=["plain", "locks"])
@pytest.mark.any_load
def test_a_users_own_tool_stays(options):
    tool = build("empty_tool.c", "clang", ["-shared", "-fPIC"], openmp=False)
    recording = record(short_run(), options=options, env={"OMP_TOOL_LIBRARIES": tool})

    assert "the empty tool has started" in recording.stderr
    assert f"your OMPT tool (OMP_TOOL_LIBRARIES={tool}) stays in place" in recording.stderr
    assert recording.report["processes"][0]["source"] == "stacks"


@pytest.mark.any_load
def test_the_output_name_has_host_pid_and_rank(bpf):
    folder = scratch_folder()
    result = ompbpf("record", "-o", "%h-%p-%r-100%%.data", "--", "sh", "-c", "echo $$", cwd=folder,
                    env={"PMI_RANK": 17})

    assert os.listdir(folder) == [f"{socket.gethostname()}-{result.stdout.strip()}-17-100%.data"]


def test_a_profile_on_standard_output_is_not_mixed_with_the_commands_output(bpf):
    folder = scratch_folder()
    result = ompbpf("record", "-o", "-", "--", *short_run(), text=False, cwd=folder,
                    env={"TMPDIR": folder})

    assert os.listdir(folder) == []
    assert "truth often" in result.stderr
    (folder / "piped.data").write_bytes(result.stdout)
    assert Recording(folder / "piped.data").row("regions", function="solve")["wall_s"] > 0.04


@pytest.mark.any_load
def test_an_existing_output_is_kept(bpf):
    folder = scratch_folder()
    earlier = record(short_run()).path.read_bytes()
    (folder / "ompbpf.data").write_bytes(earlier)

    result = ompbpf("record", "--", *short_run(), cwd=folder)

    assert (folder / "ompbpf.data.old").read_bytes() == earlier
    assert result.stderr.endswith("\n  next: ompbpf report\n")
    assert "solve" in ompbpf("report", cwd=folder).stdout


def start_recording(*options):
    path = scratch_folder() / "ompbpf.data"
    return path, Job([OMPBPF, "record", "-o", path, *options, "--", build("steady_job.c")])


def test_the_command_runs_on_after_the_duration(bpf):
    path, recorder = start_recording("-d", 0.2)

    with recorder:
        while b"waiting for" not in recorder.process.stderr.readline():
            assert recorder.process.poll() is None
        assert Recording(path).report["complete"]
        assert Recording(path).report["wall_s"] == pytest.approx(0.2, abs=0.1)
        assert "checksum" in recorder.finish().stdout


@pytest.mark.any_load
def test_the_command_and_the_committed_profile_survive_a_killed_recorder(bpf):
    path, recorder = start_recording()

    with recorder:
        recorder.wait_for("ready")
        time.sleep(1.2)
        recorder.process.kill()
        assert recorder.finish(-signal.SIGKILL).stdout == run([build("steady_job.c")]).stdout

    assert not Recording(path).report["complete"]
    assert Recording(path).row("regions", function="checksum")["wall_s"] > 0.2


def test_the_recording_ends_with_the_command_and_not_its_background_children():
    recording = record(["sh", "-c", "sleep 600 >/dev/null 2>&1 & sleep 0.05"])

    assert recording.report["wall_s"] < 10
    assert "left processes running" in recording.stderr
    assert "left processes running" not in record(["sh", "-c", "sleep 0.05 & wait"]).stderr


def test_a_recording_without_samples_says_why():
    recording = record(["true"], hz=2)

    assert recording.report["samples"]["total"] == 0
    assert "no samples" in recording.stderr and "raise -F" in recording.stderr
    assert "next:" not in recording.stderr


@pytest.mark.any_load
def test_a_terminal_shows_progress_until_ctrl_c(bpf):
    folder = scratch_folder()
    script = 'trap : INT; "$@"; echo status $?; read _'
    command = ["sh", "-c", script, "sh", OMPBPF, "record", "--", build("steady_job.c")]

    with Terminal(command, cwd=folder) as terminal:
        terminal.wait_for("[recording 0:01, ")
        terminal.send("C-c")
        screen = terminal.wait_for("status")

    assert "[recording 0:01" not in screen
    assert screen.split()[-5:] == "next: ompbpf report status 130".split()
    assert Recording(folder / "ompbpf.data").report["complete"]
