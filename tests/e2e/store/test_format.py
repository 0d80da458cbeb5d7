"""Every version must read the profiles that earlier releases recorded, and get these numbers.

The first is a recording of tests/programs/common/every_table.c. Never regenerate one: add another.
"""
import pytest

from harness import ROOT, Recording, check_schema, ompbpf, scratch_folder

pytestmark = pytest.mark.any_load

KEPT = ROOT / "tests" / "data" / "format-1.data"
PERIOD_S = 0.002004008


def opened(path, rewritten):
    if not rewritten:
        return Recording(path)
    merged = scratch_folder() / "merged.data"
    ompbpf("merge", "-o", merged, path)
    return Recording(merged)


@pytest.fixture(params=["as it is", "rewritten by merge"])
def kept(request):
    return opened(KEPT, request.param != "as it is")


def ticks(states):
    return {state: round(time / PERIOD_S, 6) for state, time in states.items() if time}


def test_the_recording_and_its_totals(kept):
    report = check_schema(kept.report, "report")
    assert report["complete"]
    assert (report["architecture"], report["exit"], report["stopped_by"]) == ("x86_64", None, None)
    assert (report["wall_s"], report["frequency_hz"]) == (0.426853704, 499)
    assert report["samples"]["total"] == 218
    kept.row("processes", pid=15289, host="node1", rank=None, command="./every_table",
             runtime="libomp", source="ompt")
    kept.row("threads", tid=15299, thread_num=1, openmp=True)
    assert ticks(report["states"]) == {"work": 59, "barrier": 40, "lock": 309, "idle": 155,
                                       "blocked": 150, "preempted": 5}
    kept.row("regions", function="main", file="/opt/demo/every_table.c", line=49, calls=20,
             wall_s=0.108216432)
    kept.row("functions", function="take_turns", self_s=0.08016032, blame_s=0.08016032)
    assert (report["event"]["name"], report["event"]["places"][0]["count"]) == ("page-faults", 2046)
    stacks = kept.folded("work").through("main", "main [parallel every_table.c:49]", "count")
    assert stacks.seconds == pytest.approx(14 * PERIOD_S, abs=2e-6)


def test_the_timeline(kept):
    states = kept.json("report", "--time", "0.05:0.1")["states"]
    assert ticks(states) == {"work": 23, "barrier": 22, "lock": 2, "idle": 3}


def test_the_locks(kept):
    locks = kept.json("locks")
    assert {row["name"]: (row["kind"], row["wait_s"], row["acquisitions"])
            for row in locks["locks"]} == {
        "forks[0]": ("mutex", 0.302605208, 1), "forks[1]": ("mutex", 0.302605208, 1),
        "ledger": ("critical", 0.014028056, 40), "table": ("rwlock", 0, 40)}
    assert [(row["name"], row["signals"]) for row in locks["condvars"]] == [("bell", 20)]
    (deadlock,) = locks["deadlocks"]
    assert {step["name"] for step in deadlock["cycle"]} == {"forks[0]", "forks[1]"}


def test_the_code(kept):
    code = kept.json("annotate", "-s", "count")
    (add,) = [row for row in code["instructions"] if row["address"] == "0x19d2"]
    assert add["text"].startswith("lock add")
    assert (add["seconds"], add["line"], add["reference"]) == (0.004008016, 21, "counter")
    assert [(row["name"], row["kind"], row["threads"]) for row in code["sharing"]] == \
        [("counter", "true", 2)]


@pytest.mark.parametrize("rewritten", [False, True])
def test_time_inside_mpi_calls_becomes_the_state_mpi(rewritten):
    """A recording of `mpi_late_rank 1 40`, with two threads for each rank."""
    kept = opened(KEPT.with_name("format-1-mpi.data"), rewritten)
    states = check_schema(kept.report, "report")["states"]
    blame = kept.folded("blame")

    # What the first release gave as all thread time, and as each rank's time in MPI. One tick of
    # the latter is in a constructor of the library, which is no call.
    assert sum(states.values()) == pytest.approx(8.69346625)
    assert states["mpi"] == pytest.approx(0.768844125 + 0.226130625 - 0.005025125)
    assert blame.seconds == pytest.approx(kept.folded("wait").seconds, abs=1e-4)
    assert kept.folded("blame", "--time", "0.3:1", "--rank", 0).share("chemistry") == \
        pytest.approx(0.704, abs=1e-3)
    assert kept.report["findings"][0]["function"] == "chemistry"


@pytest.mark.parametrize("rewritten", [False, True])
def test_format_2_keeps_its_constructs_conditions_and_deadlock(rewritten):
    """A recording of `timed_constructs 4`, and then of `obscure_teams crossed_locks`."""
    kept = opened(KEPT.with_name("format-2.data"), rewritten)
    report = check_schema(kept.report, "report")
    constructs = {row["line"]: (row["kind"], row["schedule"], row["chunk"], row["wait_s"])
                  for row in kept.row("regions", function="step")["constructs"]}

    assert ticks(report["states"]) == {"work": 137, "runtime": 1, "barrier": 63, "lock": 382,
                                       "blocked": 492, "preempted": 19}
    assert constructs[39] == ("loop", "dynamic", 3, PERIOD_S)
    assert constructs[69] == ("taskloop", None, None, 8 * PERIOD_S)
    assert len(constructs) == 9
    kept.row("processes", pid=4233, exit={"status": 0, "signal": None},
             settings={"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"})
    kept.row("threads", tid=4233, cpus=[0, 1], allowed_cpus=[0, 1], migrations=2)
    assert report["hosts"] == [{"name": "node1", "cores": [[0], [1]], "numa_nodes": [[0, 1]]}]
    assert [(step["tid"], step["holder_tid"]) for step in report["deadlocks"][0]["cycle"]] == \
        [(4237, None), (4236, None)]
    assert "Effective threads  0.45 of 2\n" in kept.text("report")


@pytest.mark.parametrize("rewritten", [False, True])
def test_format_3_keeps_pythons_frames_and_its_lock(rewritten):
    """A recording of `timed_script.py gil_in_a_loop`."""
    kept = opened(KEPT.with_name("format-3.data"), rewritten)
    report = check_schema(kept.report, "report")

    assert ticks(report["states"]) == {"work": 273, "lock": 256, "idle": 5, "blocked": 1,
                                       "preempted": 1}
    assert kept.row("locks", name="GIL", kind="gil")["wait_s"] == pytest.approx(256 * PERIOD_S)
    assert kept.folded().through("gil_in_a_loop [python timed_script.py]").seconds == \
        pytest.approx(508 * PERIOD_S, abs=1e-4)
    assert (report["findings"][0]["file"], report["findings"][0]["line"]) == \
        ("/opt/demo/kernels.c", 35)
