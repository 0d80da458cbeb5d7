"""`ompbpf top` on a live job, driven in tmux and in batch mode."""
import contextlib
import os
import re
import shlex
import signal

import pytest

from harness import (CLANG_SHIM, GCC, OMPBPF, Job, Recording, Terminal, line_of, ompbpf, run,
                     scratch_folder, wait_until)

pytestmark = pytest.mark.usefixtures("bpf")

REGION = f"uneven live_job.c:{line_of('live_job.c', 'the uneven region')}"
CALL = f"live_job.c:{line_of('live_job.c', 'the call in the loop')}"
TOP = shlex.join([str(OMPBPF), "top"])
BOTH_RUNTIMES = pytest.mark.parametrize("setup", [CLANG_SHIM, GCC], ids=str)


def job_command(setup, *arguments):
    return [OMPBPF, "run", "--", setup.build("live_job.c"), *arguments]


@contextlib.contextmanager
def live_job(setup=GCC, *arguments, **options):
    """Its waiters sleep, which leaves a CPU to top and tmux on a machine that has two."""
    with Job(job_command(setup, *arguments), policy="passive", **options) as job:
        job.wait_for("ready")
        yield job


@contextlib.contextmanager
def top_of(job, folder=None, **options):
    """Under a shell that then says how top ended, and whether the terminal is as it was."""
    script = (f"cd {folder or '/'}; before=$(stty -g); trap : INT; "
              f"{TOP} -d 0.2 -p {job.pid}; status=$?; "
              '[ "$before" = "$(stty -g)" ] && echo "restored after $status"; exec cat')
    with Terminal(["sh", "-c", script], **options) as terminal:
        terminal.wait_for("[1 Regions]")
        yield terminal


def rows_of(screen):
    """The lines of the tab's list, without its titles."""
    lines = screen.splitlines()
    titles = next(i for i, line in enumerate(lines) if re.search(r"\w [v^]( |$)", line))
    return [line for line in lines[titles + 1:-1] if line.strip()]


def wait_for_top_row(terminal, *texts):
    def shows_them():
        with contextlib.suppress(StopIteration, IndexError):
            row = rows_of(terminal.screen())[0]
            return all(text in row for text in texts)

    try:
        wait_until(shows_them, 10)
    except AssertionError:
        raise AssertionError(f"{texts} are not in the top row:\n{terminal.screen()}") from None


def assert_restored(terminal, status):
    assert "Regions" not in terminal.wait_for(f"restored after {status}")
    assert terminal.tmux("display", "-p", "#{alternate_on} #{cursor_flag}").split() == ["0", "1"]


def top_pid(terminal):
    shell = terminal.tmux("display", "-p", "#{pane_pid}").strip()
    with open(f"/proc/{shell}/task/{shell}/children") as children:
        return int(children.read())


@BOTH_RUNTIMES
@pytest.mark.any_load
def test_the_tabs_show_the_region_the_function_and_the_holder(setup):
    with live_job(setup) as job, top_of(job) as terminal:
        wait_for_top_row(terminal, REGION, "straggler")
        known = r"\d+" if setup.source == "ompt" else "-"
        bar = rf"^ +{known} +{job.pid} +\d+ +{known} \[\|+[a-zL.]*\] +\d+% \w+ +(uneven|queue) "
        wait_until(lambda: re.search(bar, terminal.screen(), re.M))

        terminal.send("2")
        terminal.wait_for("[2 Functions]")
        wait_for_top_row(terminal, "straggler")
        terminal.send("Enter")
        terminal.wait_for("Callers of straggler")
        wait_for_top_row(terminal, "uneven [parallel")
        terminal.send("Enter", "Enter")
        wait_for_top_row(terminal, "main", CALL)
        terminal.send("Left", "Left", "Left", "Tab")
        terminal.wait_for("[3 Blame]")
        wait_for_top_row(terminal, "barrier", "straggler")

        terminal.send("4")
        wait_for_top_row(terminal, "ledger", "hold_long")
        terminal.send("Enter")
        terminal.wait_for("Holders of", "hold_long")
        terminal.send("q")
        assert_restored(terminal, 0)
        assert job.finish().stdout.endswith("finished\n")


@pytest.mark.any_load
def test_keys_sort_filter_pause_save_and_help():
    folder = scratch_folder()
    with live_job() as job, top_of(job, folder) as terminal:
        wait_for_top_row(terminal, REGION)
        terminal.send("s", "s", "s", "s")
        terminal.wait_for("region ^")
        wait_for_top_row(terminal, "queue")
        terminal.send("r")
        terminal.wait_for("region v")
        wait_for_top_row(terminal, REGION)

        terminal.send("2", "/", "HOLD_q", "BSpace", "Enter")
        (row,) = rows_of(terminal.wait_for("filter: HOLD_  q quit"))
        assert "hold_long" in row
        terminal.send("Escape")
        wait_for_top_row(terminal, "straggler")

        terminal.send("p", "?")
        terminal.wait_for("save the window as a profile", "Press any key")
        terminal.send("x")
        paused = terminal.wait_for("[paused]", "q quit")
        job.finish()
        terminal.send("w")
        assert terminal.wait_for("Saved").split("Saved")[0].split() == \
            paused.split("q quit")[0].split()
        terminal.send("p")
        terminal.wait_for("[exited]", "straggler")

    (path,) = folder.iterdir()
    saved = Recording(path)
    share = saved.row("functions", function="straggler")["self_s"] / saved.thread_seconds
    assert float(rows_of(paused)[0].split("%")[0]) == pytest.approx(100 * share, abs=0.051)
    assert saved.thread_seconds == pytest.approx(2 * saved.report["wall_s"], rel=0.02)
    assert saved.row("regions", function="uneven")["calls"] is None


@pytest.mark.any_load
def test_it_survives_resizing_and_folds_many_threads_without_colour():
    with live_job(threads=200) as job, \
            top_of(job, env={"NO_COLOR": "1"}) as terminal:
        terminal.wait_for("200 threads, 1 in each cell", "q quit")
        assert not re.search(r"\x1b\[[34][0-7]m", terminal.tmux("capture-pane", "-p", "-e"))
        for columns, rows in (1, 1), (10, 4), (30, 13):
            terminal.tmux("resize-window", "-x", columns, "-y", rows)
            terminal.send("2", "Down", "End", "5", "1")
        terminal.tmux("resize-window", "-x", 150, "-y", 50)
        wait_until(lambda: terminal.screen().splitlines()[-1].startswith("q quit"))
        terminal.send("5")
        wait_for_top_row(terminal, str(job.pid))
        terminal.send("C-c")
        assert_restored(terminal, 0)


@pytest.mark.parametrize("number, status", [(signal.SIGTERM, 0), (signal.SIGSEGV, 139)])
@pytest.mark.any_load
def test_a_signal_leaves_the_terminal_as_it_was(number, status):
    with live_job() as job, top_of(job) as terminal:
        os.kill(top_pid(terminal), number)
        assert_restored(terminal, status)


@pytest.mark.any_load
def test_names_stay_text():
    name, shown = b"\x1b[2J\n\xff%s", r"\x1b[2J\x0a\xff%s"
    with live_job(GCC, name) as job, top_of(job, columns=250) as terminal:
        terminal.send("5")
        wait_for_top_row(terminal, shown)
        assert f"live_job {shown}" in terminal.screen()


@pytest.mark.any_load
def test_without_a_pid_it_offers_the_openmp_processes():
    job = shlex.join(map(str, job_command(CLANG_SHIM)))
    script = f"sleep 60 | {job} >/dev/null & exec {TOP} -d 0.2"
    namespace = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
    with Terminal([*namespace, "sh", "-c", script], columns=200, policy="passive") as terminal:
        wait_for_top_row(terminal, "libomp", "yes", "live_job")
        assert len(rows_of(terminal.screen())) == 1
        terminal.send("Enter")
        wait_for_top_row(terminal, REGION)
        terminal.send("q")

    script = f"sleep 60 | {job} >/dev/null & until {TOP} | grep -q live_job; do :; done; {TOP} -b"
    listing = run([*namespace, "sh", "-c", script], policy="passive").stdout.splitlines()
    assert len(listing) == 3 and "libomp" in listing[2], listing


@BOTH_RUNTIMES
def test_batch_mode_prints_plain_text(setup):
    with live_job(setup) as job:
        text = ompbpf("top", "-b", "-n", 2, "-d", 0.3, "-p", job.pid).stdout
    pages = text.split("ompbpf top at ")[1:]
    assert len(pages) == 2 and "\x1b" not in text
    assert max(map(len, text.splitlines())) <= 100
    for heading, name in [("Regions", REGION), ("Functions", "straggler"), ("Blame", "straggler"),
                          ("Locks", "hold_long")]:
        lines = pages[-1].splitlines()
        assert name in lines[lines.index(heading) + 2], text


@pytest.mark.any_load
def test_batch_mode_ends_with_its_target():
    with live_job() as job, Job([OMPBPF, "top", "-d", 0.1, "-p", job.pid]) as top:
        top.wait_for("Locks")
        job.finish()
        assert top.finish().stdout.count("[exited]") == 1


@pytest.mark.any_load
def test_refusals_are_clear(user):
    with live_job() as job:
        assert "sudo" in user.run([user.ompbpf, "top", "-b", "-p", job.pid], status=1).stderr
        with Terminal(["sh", "-c", f"TERM=dumb {TOP} -p {job.pid}; exec cat"]) as terminal:
            terminal.wait_for("cannot draw", "use -b")
    assert str(job.pid) in ompbpf("top", "-b", "-p", job.pid, status=1).stderr
    assert "-d" in ompbpf("top", "-d", "0", status=2).stderr
