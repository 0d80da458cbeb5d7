"""Real ranks: their calls, their numbers, and the ways to record them."""
import os
import re
import signal

import pytest

from harness import (CLANG_SHIM, GCC, MPICH, MPI_ENV, OMPBPF, OPEN_MPI, Job, Recording, build,
                     ompbpf, parse_truth, programs_findings, record, record_unstolen, run,
                     scratch_folder)

HZ = 1999
MPI_CALL = re.compile("^MPI_")
REGION = re.compile(r"\[parallel ")


def printing_to(outputs):
    """The start of a rank's command. mpirun's own option for this changed in Open MPI 5."""
    return ["sh", "-c", 'exec "$@" >"$0/$OMPI_COMM_WORLD_RANK.stdout"', outputs]


def truths_of(outputs):
    return [parse_truth(path.read_text()) for path in sorted(outputs.glob("*.stdout"))]


def check_late_rank(text, first_waited, second_waited):
    """Rank 0 is late too whenever it loses its CPU. A rank is named alone from 85% on."""
    true_share = first_waited / (first_waited + second_waited)
    if shared := re.search(r"\((\d+)% on rank 1\)", text):
        assert int(shared[1]) / 100 == pytest.approx(true_share, abs=0.1), text
    else:
        assert "on rank 1." in text and true_share >= 0.75, text


def check_ranks(recording, outputs):
    truths = truths_of(outputs)
    stacks, blame = (recording.folded(metric, "--rank", 0) for metric in ("time", "blame"))
    spread = recording.report["ranks"]
    waited = {name: pytest.approx(truths[0][name], rel=0.1) for name in ("allreduce", "barrier")}

    assert sorted(row["rank"] for row in recording.report["processes"] if row["runtime"]) == [0, 1]
    assert stacks.through("main", "MPI_Allreduce").seconds == waited["allreduce"], stacks
    assert stacks.through("main", "synchronize", "MPI_Barrier").seconds == waited["barrier"]
    assert {stack[-3:] for stack in stacks.through("MPI_Allreduce").weights} == \
        {("main", "MPI_Allreduce", "[mpi]")}
    # The one idle worker waits as long as the call takes, and for the same rank.
    assert blame.through("main", "compute").seconds >= 0.9 * 2 * truths[0]["waited"], blame
    assert recording.folded().through("slow_sum", "[mpi]").seconds == 0
    assert (spread["computing"]["min_rank"], spread["computing"]["max_rank"]) == (0, 1)
    assert spread["mpi"]["max_rank"] == 0
    assert spread["mpi"]["max_s"] == \
        pytest.approx(stacks.through("main", MPI_CALL).without("slow_sum").seconds, rel=0.05)
    assert recording.folded().through("main", REGION, "MPI_Scan", "slow_sum").seconds == \
        pytest.approx(sum(truth.get("operator", 0) for truth in truths), rel=0.25)
    assert "Spread across 2 ranks" in recording.text("report")
    finding = recording.row("findings", kind="mpi", function="compute")
    check_late_rank(finding["text"], truths[0]["waited"], truths[1]["waited"])
    # Rank 0 waits for rank 1's extra work, and either rank may wait for the other's CPU.
    assert 0.9 * (truths[1]["compute 1"] - truths[0]["compute 0"]) <= 2 * finding["seconds"] <= \
        1.1 * sum(truth["allreduce"] + truth["barrier"] for truth in truths)


@pytest.mark.parametrize("compiler, binding", [(GCC, "none"), (CLANG_SHIM, "hwthread")], ids=str)
def test_one_collector_covers_a_nodes_ranks(compiler, binding):
    outputs, program = scratch_folder(), compiler.build("mpi_ranks.c", OPEN_MPI.flags())
    command = OPEN_MPI.launch("--use-hwthread-cpus", "--bind-to", binding, *printing_to(outputs),
                              program)
    recording = record_unstolen(command, hz=HZ, env=MPI_ENV, policy="passive")

    check_ranks(recording, outputs)
    recording.row("processes", rank=1, source=compiler.source)


def test_a_file_for_each_rank_and_their_merge(bpf):
    outputs, program = scratch_folder(), GCC.build("mpi_ranks.c", OPEN_MPI.flags())
    recorder = [OMPBPF, "record", "-F", HZ, "-o", outputs / "%h-%r.data", "--"]
    run(OPEN_MPI.launch(*printing_to(outputs), *recorder, program), env=MPI_ENV, policy="passive")
    parts = [Recording(path) for path in sorted(outputs.glob("*.data"))]
    merged = [Recording(outputs / f"merged-{order}") for order in (1, -1)]
    for order, result in zip((1, -1), merged):
        ompbpf("merge", "-o", result.path, *[part.path for part in parts[::order]])

    assert [part.path.stem.rsplit("-", 1)[1] for part in parts] == ["0", "1"]
    check_ranks(merged[0], outputs)
    assert merged[0].report["states"] == merged[1].report["states"] == pytest.approx(
        {state: sum(part.report["states"][state] for part in parts)
         for state in parts[0].report["states"]}, abs=1e-9)
    # The ranks were loaded at different addresses.
    merged[0].row("regions", function="compute")


def test_a_wrapper_can_attach_a_recorder_to_each_rank(bpf):
    outputs, program = scratch_folder(), CLANG_SHIM.build("mpi_ranks.c", OPEN_MPI.flags())
    # The wrapper of docs/mpi.md.
    script = f"""{OMPBPF} run -- "$@" & rank=$!
                 {OMPBPF} record -o {outputs}/%r.data -p $rank
                 wait $rank"""
    run(OPEN_MPI.launch("sh", "-c", script, "sh", program, 40), env=MPI_ENV, policy="passive")

    for rank in (0, 1):
        recording = Recording(outputs / f"{rank}.data")
        recording.row("processes", rank=rank, source="ompt")
        assert 1 <= recording.row("regions", function="compute")["calls"] <= 2 * 40


def test_mpiruns_signal_reaches_each_rank_once(bpf):
    outputs, program = scratch_folder(), build("signal_echo.c", openmp=False)
    os.mkfifo(outputs / "input")
    command = OPEN_MPI.launch(OMPBPF, "record", "-o", outputs / "%r.data", "--",
                              "sh", "-c", f"exec {program} <{outputs}/input")

    with open(outputs / "input", "r+b", buffering=0) as ranks_input, \
            Job(command, env=MPI_ENV) as job:
        for word, number in (("ready", signal.SIGUSR1), ("got", signal.SIGUSR2), ("got", 0)):
            job.wait_for(word)
            job.wait_for(word)
            job.process.send_signal(number)
        ranks_input.close()
        output = job.finish(timeout=20).stdout

    assert output.count(f"got {int(signal.SIGUSR1)} ") == 2
    assert all(Recording(outputs / f"{rank}.data").report["complete"] for rank in (0, 1))


def test_collectors_on_one_node_share_the_grid(bpf):
    recordings = [record(["sleep", 0.01], hz=100) for _ in range(3)]
    starts = [int(run(["sqlite3", each.path, "SELECT started_unix_ns FROM recording"]).stdout)
              for each in recordings]

    for start in starts[1:]:
        assert (start - starts[0] + 5e6) % 1e7 == pytest.approx(5e6, abs=1e5)


@pytest.mark.parametrize("mpi, binding", [(OPEN_MPI, "mpi"), (OPEN_MPI, "mpi_f08"), (MPICH, "mpi")],
                         ids=str)
def test_fortrans_bindings_have_the_standards_names(mpi, binding):
    program = build("mpi_ranks.f90", flags=["-cpp", f"-DBINDING={binding}", *mpi.flags("mpifort")])
    recording = record_unstolen(mpi.launch(program), hz=HZ, env=MPI_ENV, policy="passive")
    stacks = recording.folded()

    assert stacks.through("ranks", "MPI_Allreduce", "[mpi]").seconds == \
        pytest.approx(recording.truth["allreduce"], rel=0.1), stacks
    # Rank 1 spins on MPI_Wtime, which is no wait.
    check_late_rank(programs_findings(recording.report)[0]["text"],
                    recording.truth["waited0"], recording.truth["waited1"])


@pytest.mark.parametrize("variables", [
    "OMPI_COMM_WORLD_RANK=17 PMI_RANK=1 SLURM_PROCID=1",
    "PMI_RANK=17 PMIX_RANK=1 FLUX_TASK_RANK=1 SLURM_PROCID=1",
    "FLUX_TASK_RANK=17 PMIX_RANK=1 SLURM_PROCID=1",
    "PALS_RANKID=17", "ALPS_APP_PE=17", "PMIX_RANK=17", "SLURM_PROCID=17"])
def test_the_rank_comes_from_the_innermost_launchers_variable(variables):
    recording = record(["env", *variables.split(), GCC.build("lopsided.c", ["-static"]), 0.02])

    recording.row("processes", rank=17)
