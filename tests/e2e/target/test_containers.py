"""Targets, and ompbpf itself, in namespaces, under another root, and on some of the CPUs."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import (BUILD, CLANG_SHIM, GCC, OMPBPF, Job, Recording, lopsided, record, run,
                     scratch_folder, wait_until)
from harness.lopsided import HZ, record_running

SECONDS = 0.12
NEW_PIDS = ["unshare", "--pid", "--fork", "--kill-child"]


def make_root(program):
    """A root with the stripped program as /app/solver, its debug file, libraries and a shim."""
    root = scratch_folder()
    for folder in ("app", "proc", "old", "dev/shm"):
        (root / folder).mkdir(parents=True)
    shim = BUILD / "libompbpf.so"
    for library in re.findall(r"(/\S+) \(0x", run(["ldd", program, shim]).stdout):
        place = root / (library[1:] if "ld-linux" in library else f"lib/{Path(library).name}")
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, place)
    shutil.copy(shim, root / "lib")
    lopsided.strip(shutil.copy(program, root / "app/solver"))
    return root


def in_container(root, command):
    """As a container's runtime does it: an overlay as the root of new pid and mount namespaces."""
    script = """mount -t tmpfs none $1 && mkdir $1/upper $1/work $1/root &&
        mount -t overlay -o lowerdir=$0,upperdir=$1/upper,workdir=$1/work none $1/root &&
        cd $1/root && mount -t proc none proc && pivot_root . old && shift && exec "$@" """
    return [*NEW_PIDS, "--mount", "sh", "-c", script, root, scratch_folder(), *command]


def in_chroot(root, command):
    return [*NEW_PIDS, "chroot", root, *command]


def only_child(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


@pytest.mark.parametrize("compiler, enter", [(CLANG_SHIM, in_container), (GCC, in_container),
                                             (CLANG_SHIM, in_chroot)],
                         ids=["shim", "gcc", "chroot"])
def test_attaching_from_the_host(bpf, compiler, enter):
    command = enter(make_root(compiler.build("lopsided.c")), ["/app/solver", SECONDS, "wait"])
    with Job(command, env={"OMP_TOOL_LIBRARIES": "/lib/libompbpf.so"}) as job:
        job.wait_for()
        pid = only_child(job.pid)
        recording, (truth,) = record_running([job], [pid])

    recording.row("processes", pid=pid, source=compiler.source)
    lopsided.check(recording, "main", truth=truth)
    if compiler is CLANG_SHIM:
        assert sorted(row["thread_num"] for row in recording.report["threads"]) == [0, 1]


@pytest.mark.parametrize("enter", [in_container, in_chroot], ids=["container", "chroot"])
def test_a_container_that_has_gone_before_its_symbols_are_read(bpf, enter):
    recording = record(enter(make_root(GCC.build("lopsided.c")), ["/app/solver", 0.05]), hz=HZ)

    lopsided.check(recording, "main", pid=recording.row("processes", runtime="libgomp")["pid"])


def test_a_user_namespace(setup, user):
    program = lopsided.strip(user.copy(setup.build("lopsided.c")))
    recording = record([*NEW_PIDS, "--map-root-user", program, SECONDS], setup, hz=HZ)

    lopsided.check(recording, "main", pid=recording.row("processes", source=setup.source,
                                                        command=f"{program} {SECONDS}")["pid"])


@pytest.mark.parametrize("compiler, options", [(CLANG_SHIM, ["--mount-proc"]),
                                               (GCC, ["--mount-proc"]), (CLANG_SHIM, [])], ids=str)
def test_ompbpf_inside_a_pid_namespace(bpf, compiler, options):
    path, program = scratch_folder() / "ompbpf.data", compiler.build("lopsided.c")
    result = run([*NEW_PIDS, *options, OMPBPF, "record", "-F", HZ, "-o", path, "--", program,
                  SECONDS])
    recording = Recording(path, result)

    recording.row("processes", pid=2, source=compiler.source, command=f"{program} {SECONDS}")
    lopsided.check(recording, "main")


def test_attaching_inside_a_pid_namespace(bpf):
    path = scratch_folder() / "ompbpf.data"
    script = f"""{OMPBPF} run -- {CLANG_SHIM.build("lopsided.c")} 60 & sleep 0.1
                 {OMPBPF} record -o {path} -d 0.2 -p $!"""
    run([*NEW_PIDS, "--mount-proc", "sh", "-c", script])
    recording = Recording(path)

    recording.row("processes", pid=2, source="ompt")
    assert recording.thread_seconds == pytest.approx(2 * recording.report["wall_s"], rel=0.01)
    assert recording.folded().share("main", "lopsided") + recording.state_share("idle") >= 0.98


@pytest.fixture
def cpus():
    allowed = sorted(os.sched_getaffinity(0))
    if len(allowed) < 2:
        pytest.skip("needs two CPUs")
    return allowed[0], allowed[-1]


def test_a_target_on_one_cpu(cpus):
    recording = record(["taskset", "-c", cpus[1], GCC.build("lopsided.c"), SECONDS], hz=HZ,
                       policy="passive")

    lopsided.check(recording, "main")
    assert recording.folded("cpu").seconds <= 1.02 * recording.report["wall_s"]


def test_ompbpf_on_another_cpu_than_its_target(bpf, cpus):
    path = scratch_folder() / "ompbpf.data"
    result = run(["taskset", "-c", cpus[0], OMPBPF, "record", "-F", HZ, "-o", path, "--", "taskset",
                  "-c", cpus[1], GCC.build("lopsided.c"), SECONDS], policy="passive")

    lopsided.check(Recording(path, result), "main")


def test_ompbpf_does_not_stay_bound_to_a_cpu_that_its_target_moves_to(bpf, cpus):
    with Job(["taskset", "-c", cpus[0], "sh", "-c", "echo ready; exec cat"]) as job:
        job.wait_for()
        with Job([OMPBPF, "record", "-p", job.pid], cwd=scratch_folder()) as recorder:
            wait_until(lambda: cpus[0] not in os.sched_getaffinity(recorder.pid))
            for cpu in sorted(os.sched_getaffinity(0)):
                os.sched_setaffinity(job.pid, {cpu})
                job.process.stdin.write(b"moved\n")
                job.wait_for("moved")

            wait_until(lambda: os.sched_getaffinity(recorder.pid) == os.sched_getaffinity(0))


def test_a_later_change_of_affinity(bpf, cpus):
    command = ["taskset", "-c", cpus[0], GCC.build("family.c"), "move", 2 * SECONDS, cpus[1]]
    with Job(command, policy="passive") as job:
        job.wait_for()
        recording, (truth,) = record_running([job])

    lopsided.check(recording, "main", "after_moving", truth=truth)
    assert recording.report["samples"]["lost"] == 0
