"""Real ranks of Open MPI, on this machine's shared memory and loopback alone."""
import os
import re
import shlex
import signal

import pytest

from harness import (CLANG_SHIM, GCC, OMPBPF, Job, Recording, build, line_of, ompbpf, parse_truth,
                     record, require_tool, run, scratch_folder)

HZ = 1999
MPI_CALL = re.compile("^MPI_")
REGION = re.compile(r"\[parallel ")
LOCAL = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_plm": "isolated", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "sm", "OMPI_MCA_oob_tcp_if_include": "lo", "PMIX_MCA_ptl_tcp_if_include": "lo",
}


def mpi_flags(wrapper):
    return shlex.split(run([require_tool(wrapper), "--showme"]).stdout)[1:]


def mpirun(*command):
    return [require_tool("mpirun"), "--host", "localhost:2", "-n", 2, *command]


def printing_to(outputs):
    """The start of a rank's command. mpirun's own option for this changed in Open MPI 5."""
    return ["sh", "-c", 'exec "$@" >"$0/$OMPI_COMM_WORLD_RANK.stdout"', outputs]


def truths_of(outputs):
    return [parse_truth(path.read_text()) for path in sorted(outputs.glob("*.stdout"))]


def check_ranks(recording, outputs):
    truths = truths_of(outputs)
    stacks, blame = (recording.folded(metric, "--rank", 0) for metric in ("time", "blame"))
    spread = recording.report["ranks"]
    waited = {name: pytest.approx(truths[0][name], rel=0.1) for name in ("allreduce", "barrier")}

    assert sorted(row["rank"] for row in recording.report["processes"] if row["runtime"]) == [0, 1]
    # The one idle worker waits as long as the call takes, and no frame is shown below the call.
    for metric in (stacks, blame):
        assert metric.through("main", "MPI_Allreduce").seconds == waited["allreduce"], metric
        assert metric.through("main", "synchronize", "MPI_Barrier").seconds == waited["barrier"]
    assert {stack[-2:] for stack in blame.through("MPI_Allreduce").weights} == \
        {("main", "MPI_Allreduce")}
    assert (spread["computing"]["min_rank"], spread["computing"]["max_rank"]) == (0, 1)
    assert spread["mpi"]["max_rank"] == 0
    # Open MPI 5 links its network libraries, whose constructors run before main.
    in_mpi = stacks.through("main", MPI_CALL).seconds + stacks.through("_dl_init").seconds
    assert spread["mpi"]["max_s"] == pytest.approx(in_mpi, rel=0.05)
    assert recording.folded().through("main", REGION, "MPI_Scan", "slow_sum").seconds == \
        pytest.approx(sum(truth.get("operator", 0) for truth in truths), rel=0.25)
    assert "Spread across 2 ranks" in recording.text("report")
    finding = recording.row("findings", line=line_of("mpi_ranks.c", "/* the call */"))
    assert "MPI_Allreduce" in finding["text"]
    assert finding["seconds"] == pytest.approx(sum(truth["allreduce"] for truth in truths) / 2,
                                               rel=0.1)


@pytest.mark.parametrize("compiler, binding", [(GCC, "none"), (CLANG_SHIM, "hwthread")], ids=str)
def test_one_collector_covers_a_nodes_ranks(compiler, binding):
    outputs, program = scratch_folder(), compiler.build("mpi_ranks.c", mpi_flags("mpicc"))
    command = mpirun("--use-hwthread-cpus", "--bind-to", binding, *printing_to(outputs), program)
    recording = record(command, hz=HZ, env=LOCAL, policy="passive")

    check_ranks(recording, outputs)
    recording.row("processes", rank=1, source=compiler.source)


def test_a_file_for_each_rank_and_their_merge(bpf):
    outputs, program = scratch_folder(), GCC.build("mpi_ranks.c", mpi_flags("mpicc"))
    recorder = [OMPBPF, "record", "-F", HZ, "-o", outputs / "%h-%r.data", "--"]
    run(mpirun(*printing_to(outputs), *recorder, program), env=LOCAL, policy="passive")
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
    outputs, program = scratch_folder(), CLANG_SHIM.build("mpi_ranks.c", mpi_flags("mpicc"))
    # The wrapper of docs/mpi.md.
    script = f"""{OMPBPF} run -- "$@" & rank=$!
                 {OMPBPF} record -o {outputs}/%r.data -p $rank
                 wait $rank"""
    run(mpirun("sh", "-c", script, "sh", program, 40), env=LOCAL, policy="passive")

    for rank in (0, 1):
        recording = Recording(outputs / f"{rank}.data")
        recording.row("processes", rank=rank, source="ompt")
        assert 1 <= recording.row("regions", function="compute")["calls"] <= 2 * 40


def test_mpiruns_signal_reaches_each_rank_once(bpf):
    outputs, program = scratch_folder(), build("signal_echo.c", openmp=False)
    os.mkfifo(outputs / "input")
    command = mpirun(OMPBPF, "record", "-o", outputs / "%r.data", "--",
                     "sh", "-c", f"exec {program} <{outputs}/input")

    with open(outputs / "input", "r+b", buffering=0) as ranks_input, Job(command, env=LOCAL) as job:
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


@pytest.mark.parametrize("binding", ["mpi", "mpi_f08"])
def test_fortrans_bindings_have_the_standards_names(binding):
    program = build("mpi_ranks.f90", flags=["-cpp", f"-DBINDING={binding}", *mpi_flags("mpifort")])
    outputs = scratch_folder()
    command = mpirun(*printing_to(outputs), program)
    recording = record(command, hz=HZ, env=LOCAL, policy="passive")
    blame = recording.folded("blame", "--rank", 0)

    assert blame.through("ranks").ending_in("MPI_Allreduce").seconds == \
        pytest.approx(truths_of(outputs)[0]["allreduce"], rel=0.1), blame
    recording.row("findings", line=line_of("mpi_ranks.f90", "call MPI_Allreduce"))


@pytest.mark.parametrize("variables", [
    "OMPI_COMM_WORLD_RANK=17 PMI_RANK=1 SLURM_PROCID=1",
    "PMI_RANK=17 PMIX_RANK=1 FLUX_TASK_RANK=1 SLURM_PROCID=1",
    "FLUX_TASK_RANK=17 PMIX_RANK=1 SLURM_PROCID=1",
    "PALS_RANKID=17", "ALPS_APP_PE=17", "PMIX_RANK=17", "SLURM_PROCID=17"])
def test_the_rank_comes_from_the_innermost_launchers_variable(variables):
    recording = record(["env", *variables.split(), GCC.build("lopsided.c", ["-static"]), 0.02])

    recording.row("processes", rank=17)
