"""What `scale` and `tune` share: every run is the user's run, and they stop when told to."""
import json
import os
import signal

import pytest

from harness import GCC, OMPBPF, Job, as_sudoer, ompbpf, run, scratch_folder, wait_until


def counting(script):
    """A command for which the script runs first, with the number of the run in $run."""
    count = scratch_folder() / "runs"
    return ["sh", "-c", f'echo >>{count}; run=$(wc -l <{count}); {script}; exec "$0" 0 0.06',
            GCC.build("scalable.c")]


def scale(*options):
    return [OMPBPF, "scale", "-t", "1,2", "-o", scratch_folder(), *options, "--"]


@pytest.mark.parametrize("source", ['cat "$0" | "$@"', '"$@" <"$0"'], ids=["pipe", "file"])
@pytest.mark.parametrize("command", ["scale", "tune"])
def test_every_run_gets_the_same_input(bpf, command, source):
    path = scratch_folder() / "input"
    path.write_bytes(bytes(range(256)) * 2000)
    start = scale("-r", 1) if command == "scale" else [OMPBPF, "tune", "--"]
    checksum = 'echo sum $(cksum)'
    workload = counting(checksum) if command == "scale" else ["sh", "-c", checksum]
    output = run(["sh", "-c", source, path, *start, *workload]).stdout
    sums = [line for line in output.splitlines() if line.startswith("sum ")]

    assert len(sums) >= 2 and len(set(sums)) == 1 and sums[0].endswith(" 512000")


def test_an_input_that_never_ends_holds_nothing_up(bpf):
    with Job([*scale("-r", 1), *counting(":")]) as job:
        wait_until(lambda: job.process.poll() is not None)
        assert "Speed-up" in job.finish().stdout


@pytest.mark.parametrize("to_group", [True, False], ids=["ctrl-c", "kill"])
def test_a_signal_reports_the_runs_so_far(bpf, to_group):
    stuck = scratch_folder() / "stuck"
    command = counting(f"[ $run = 3 ] && echo $$ >{stuck} && exec sleep 100")
    with Job([*scale("--json"), *command]) as job:
        wait_until(lambda: stuck.exists() and stuck.read_text())
        (os.killpg if to_group else os.kill)(job.pid, signal.SIGINT)
        scaling = json.loads(job.finish(-signal.SIGINT).stdout)

    assert [len(each["profiles"]) for each in scaling["runs"]] == [1, 1]
    assert scaling["notes"] == ["The runs were interrupted."]
    assert not os.path.exists(f"/proc/{int(stuck.read_text())}")


def test_under_sudo_the_runs_and_their_files_are_the_users(user):
    command = ["sh", "-c", 'echo is $(id -u) $KEPT; exec "$0" 0 0.06',
               user.copy(GCC.build("scalable.c"))]
    sudo = ["env", "KEPT=kept", "sudo", user.ompbpf]
    scaled = run(as_sudoer(user, [*sudo, "scale", "-t", "1,2", "-r", 1, "--", *command]),
                 cwd=user.home)
    tuned = run(as_sudoer(user, [*sudo, "tune", "-r", 1, "--", *command[:3], "true"]),
                cwd=user.home)

    assert {line for line in (scaled.stdout + tuned.stdout).splitlines()
            if line.startswith("is ")} == {f"is {user.uid} kept"}
    assert sorted(path.name for path in user.home.rglob("*") if path.stat().st_uid == user.uid) == \
        ["ompbpf-scale", "scale.html", "threads-1.round-1.data", "threads-2.round-1.data"]


def test_the_budget_ends_a_run_that_outlasts_it(bpf):
    result = ompbpf("tune", "--budget", 1, "--", "sleep", 100, status=1)

    assert "up to 37 times" in result.stderr.splitlines()[0]
    assert "The time budget ran out" in result.stderr


@pytest.mark.parametrize("command", ["scale", "tune"])
def test_the_help_says_that_the_command_runs_many_times(command):
    assert "runs CMD many times" in " ".join(ompbpf(command, "--help").stdout.split())
