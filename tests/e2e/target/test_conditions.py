"""A run's settings, CPUs, topology and steal time. Quotas, SMT and NUMA are in release/."""
import os
import sys

import pytest

from harness import (CLANG_SHIM, GCC, OMPBPF, ON_TWO_CPUS, ROOT, Job, Recording, attach, build,
                     check_schema, ompbpf, record, require_bpf, run, scratch_folder)
from harness.samples import written
from harness.topology import topology_of

pytestmark = pytest.mark.any_load

FIRST, SECOND = sorted(os.sched_getaffinity(0))[:2]
FORMAT_1 = Recording(ROOT / "tests/data/format-1.data")
SETTINGS = {"OMP_NUM_THREADS": "2", "OMP_SCHEDULE": "dynamic, 4", "GOMP_SPINCOUNT": "1000",
            "KMP_BLOCKTIME": "0", "MALLOC_ARENA_MAX": "1", "OPENBLAS_NUM_THREADS": "",
            "OMP_AFFINITY_FORMAT": "it's \"</script><b>é\" $(a) \\ #"}
OTHERS = dict.fromkeys(["OMPI_MCA_key", "OMP_PASSWORD", "KMP_API_TOKEN", "MKL_LICENSE", "OMP_THEME",
                        "MY_OMP_NUM_THREADS", "MALLOCS"], "hunter2")
TUNABLES = "glibc.malloc.tcache_count=3:glibc.pthread.rseq=1:glibc.malloc.arena_max=2"


def threads_of(recording):
    """By OpenMP's number: the thread's row, its last CPU and how often it moved itself."""
    lines = [map(int, line.split()[1:]) for line in recording.stdout.splitlines()]
    return {number: (recording.row("threads", tid=tid), cpu, moves)
            for number, tid, cpu, moves in lines}


def changes(old, new):
    document = check_schema(new.json("diff", old.path), "diff")
    return {row["name"]: (row["old"], row["new"]) for row in document["conditions"]
            if row["kind"] != "steal"}


@pytest.fixture(scope="module", autouse=True)
def without_the_machines_settings():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("OPENBLAS_CORETYPE", raising=False)
        yield


@pytest.fixture(scope="module")
def steered():
    return record(["taskset", "-c", SECOND, CLANG_SHIM.build("placed.c")], CLANG_SHIM,
                  env=SETTINGS | OTHERS | {"GLIBC_TUNABLES": TUNABLES})


@pytest.fixture(scope="module")
def hopping():
    return record([*ON_TWO_CPUS, GCC.build("placed.c"), 40], env={"OMP_DYNAMIC": "false"})


def test_the_settings_are_kept_and_no_others(steered):
    process, = check_schema(steered.report, "report")["processes"]

    assert process["source"] == "ompt"
    assert process["settings"] == SETTINGS | {
        "GLIBC_TUNABLES": "glibc.malloc.tcache_count=3:glibc.malloc.arena_max=2"}
    assert b"hunter2" not in steered.path.read_bytes()
    assert "KMP_BLOCKTIME=0" in steered.text("report")


def test_values_are_printable_and_bounded():
    recording = record(["sleep", 0.3], env={"KMP_A": "\x1b[2J\n\udcff", "KMP_B": "x" * 100_000})
    settings = recording.report["processes"][0]["settings"]

    assert settings["KMP_A"] == r"\x1b[2J\x0a\xff"
    assert settings["KMP_B"] == "x" * 4096 + "..."
    assert max(map(len, recording.text("report").splitlines())) <= 100


def test_each_child_has_its_own_settings_or_null():
    script = """for i in $(seq 60); do KMP_TURN=$i "$0" 0 0.002 $i >/dev/null; done
                KMP_TURN=3 "$0" 0 0.3 3; env -i sleep 0.3; :"""
    recording = record(["sh", "-c", script, build("placed.c")])
    children = [row for row in recording.report["processes"] if row["runtime"] and row["settings"]]

    assert children[-1]["settings"]["KMP_TURN"] == "3"
    for row in children:
        assert row["settings"].keys() == {"OMP_NUM_THREADS", "KMP_TURN"}
        assert row["command"] == "placed" or row["command"].endswith(
            " " + row["settings"]["KMP_TURN"])
    assert recording.row("processes", command="sleep 0.3")["settings"] == {}


def test_a_bound_program_is_seen_only_there(steered):
    for row, cpu, _ in threads_of(steered).values():
        assert row["cpus"] == row["allowed_cpus"] == [cpu] == [SECOND]
        assert row["migrations"] == 0


def test_a_thread_that_moves_has_its_cpus_and_migrations(hopping):
    threads = threads_of(hopping)
    row, cpu, moves = threads[1]

    assert (row["cpus"], row["allowed_cpus"]) == ([FIRST, SECOND], [cpu])
    # Before it first binds itself, the scheduler may move it too.
    assert 39 <= moves <= row["migrations"] <= moves + 3
    assert threads[0][0]["allowed_cpus"] == [FIRST, SECOND]


SLEEPER = f"""import os, sys
for hop in range(20): os.sched_setaffinity(0, [({FIRST}, {SECOND})[hop % 2]])
print("ready", flush=True); sys.stdin.read()"""


def test_an_attached_sleeper_has_only_what_happened_during_the_recording():
    require_bpf()
    path = scratch_folder() / "ompbpf.data"
    with Job([OMPBPF, "run", "--", sys.executable, "-c", SLEEPER], env=OTHERS) as job:
        job.wait_for()
        run(["taskset", "-c", FIRST, OMPBPF, "record", "-o", path, "-d", 0.2, "-p", job.pid])
    thread = Recording(path).row("threads", tid=job.pid)

    assert Recording(path).row("processes", pid=job.pid)["settings"] == {"OMP_NUM_THREADS": "2"}
    assert (thread["allowed_cpus"], thread["migrations"]) == ([SECOND], 0)
    assert FIRST not in thread["cpus"]


def test_attached_threads_have_the_places_that_the_runtime_gave_them():
    places = {"OMP_PLACES": f"{{{FIRST}}},{{{SECOND}}}", "OMP_PROC_BIND": "close"}
    with Job([build("steady_job.c")], env=places) as job:
        job.wait_for()
        recording = attach(job.pid, 0.3)
        truth = {int(tid): sorted(os.sched_getaffinity(int(tid)))
                 for tid in os.listdir(f"/proc/{job.pid}/task")}

    assert {row["tid"]: row["allowed_cpus"] for row in recording.report["threads"]} == truth
    assert {row["tid"]: row["cpus"] for row in recording.report["threads"]} == truth
    assert f"allowed on {FIRST} | {SECOND}" in recording.text("report")


def test_the_host_is_as_lscpu_says(hopping):
    host, = hopping.report["hosts"]

    assert host == {"name": os.uname().nodename} | topology_of(run(["lscpu", "-p"]).stdout)


def test_steal_time_is_that_of_the_cpus_that_were_used():
    """No hypervisor steals on request, so the recorder is shown a /proc/stat of the test's."""
    require_bpf()
    folder = scratch_folder()
    lines = f"cpu 0\ncpu{FIRST} {{}} 0 0 {{}} 0 0 0 {{}}\ncpu{SECOND} {{}} 0 0 7 0 0 0 {{}}\n"
    (folder / "stat").write_text(lines.format(500, 500, 500, 500, 500))
    (folder / "later").write_text(lines.format(510, 900, 590, 570, 530))
    run(["unshare", "-m", "sh", "-ec", 'mount --bind stat /proc/stat; exec "$@"', "-", OMPBPF,
         "record", "--", "sh", "-c", f'cat later 1<>stat; exec taskset -c {SECOND} "$0" 0 0.6',
         build("placed.c")], cwd=folder, threads=1)
    recording = Recording(folder / "ompbpf.data")
    thread = recording.row("threads", name="placed")

    assert thread["steal_s"] == pytest.approx(
        0.3 * recording.folded("cpu", "--thread", thread["tid"]).seconds, rel=0.1)
    assert "of the threads' time on a CPU" in recording.text("report")


def test_diff_says_which_conditions_changed(steered, hopping):
    changed = changes(steered, hopping)

    assert changed["KMP_BLOCKTIME"] == ("0", None)
    assert changed["OMP_DYNAMIC"] == (None, "false")
    assert changed["allowed CPUs"][0] == str(SECOND)
    assert not changed.keys() & {"OMP_NUM_THREADS", "machine", "CPU quota"}
    assert ["OMP_DYNAMIC", "(unset)", "false"] in map(
        str.split, hopping.text("diff", steered.path).splitlines())
    assert changes(hopping, hopping) == {}


def test_what_format_1_does_not_know_is_null_and_no_change(hopping):
    report = FORMAT_1.report

    assert report["hosts"] == [{"name": "node1", "cores": None, "numa_nodes": None}]
    assert {row[key] for row in report["processes"] for key in ("settings", "cgroup")} == {None}
    assert {row[key] for row in report["threads"]
            for key in ("cpus", "allowed_cpus", "migrations", "steal_s")} == {None}
    assert "Conditions" not in FORMAT_1.text("report") + hopping.text("diff", FORMAT_1.path)
    assert changes(FORMAT_1, hopping) == changes(hopping, FORMAT_1) == {}


def test_merge_keeps_each_recordings_conditions(steered, hopping):
    merged = Recording(scratch_folder() / "merged.data")
    parts = [steered, FORMAT_1, hopping]
    ompbpf("merge", "-o", merged.path, *(part.path for part in parts))

    for table in ("processes", "threads", "hosts"):
        assert all(row in merged.report[table] for part in parts for row in part.report[table])
    assert len(merged.report["hosts"]) == 2
    text = " ".join(merged.text("report").split())
    assert "KMP_BLOCKTIME=(unset) | 0" in text or "KMP_BLOCKTIME=0 | (unset)" in text


def test_the_page_shows_them_as_text(steered, browser):
    with browser.visit(written(steered, "report.html", "export", "-f", "html")):
        assert SETTINGS["OMP_AFFINITY_FORMAT"] in browser.text("#conditions")
        assert f"allowed on {SECOND}" in browser.text("#conditions")
