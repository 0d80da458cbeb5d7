"""Time in MPI, and the rank that it is blamed on, against what the ranks time themselves."""
import pytest

from harness import (CLANG, GCC, MPICH, MPI_ENV, OMPBPF, OPEN_MPI, Job, Recording, Terminal, build,
                     check_schema, line_of, ompbpf, on_a_quiet_machine, programs_findings,
                     record_shares, run, scratch_folder)

HZ = 999
COMMUNICATION, RANK_1, IN_TURN = range(3)


def record_ranks(mpi, compiler, mode):
    program = compiler.build("mpi_late_rank.c", mpi.flags())
    return record_shares(mpi.launch(program, mode), compiler, env=MPI_ENV, hz=HZ, threads=1)


def check_states(recording):
    for rank in (0, 1):
        truth = {name: recording.truth[f"{name}{rank}"]
                 for name in ("init", "compute", "step", "finalize")}
        pid = recording.row("processes", rank=rank)["pid"]
        assert recording.row("threads", tid=pid)["states"]["mpi"] == pytest.approx(
            sum(truth.values()) - truth["compute"], abs=0.03 * sum(truth.values()))
    assert recording.folded("blame").seconds == \
        pytest.approx(recording.folded("wait").seconds, abs=1e-3)


def check_blame(recording):
    """One rank waits while the other is in chemistry()."""
    late = recording.truth["waited0"] + recording.truth["waited1"]
    assert recording.folded("blame").through("chemistry").seconds == pytest.approx(late, rel=0.1)
    finding = programs_findings(recording.report)[0]
    assert (finding["kind"], finding["function"]) == ("mpi", "chemistry")
    assert finding["seconds"] == pytest.approx(late / 2, rel=0.1)
    return finding["text"]


@pytest.mark.parametrize("mpi, compiler, mode", [(OPEN_MPI, GCC, IN_TURN), (MPICH, CLANG, RANK_1)],
                         ids=str)
def test_the_late_rank_is_blamed(mpi, compiler, mode):
    recording = record_ranks(mpi, compiler, mode)
    report = check_schema(recording.report, "report")
    efficiency, ranks = report["efficiency"], report["efficiency"]["mpi"]
    computing = [recording.truth[f"compute{rank}"] for rank in (0, 1)]

    check_states(recording)
    assert ("on rank 1." if mode == RANK_1 else "in turn") in check_blame(recording)
    assert {finding["kind"] for finding in programs_findings(report)} == {"mpi"}
    assert ranks["load_balance"] == pytest.approx(sum(computing) / 2 / max(computing), abs=0.03)
    assert efficiency["parallel"] == pytest.approx(
        ranks["load_balance"] * ranks["communication"] * efficiency["serialization"] *
        efficiency["load_balance"] * efficiency["scheduling"])
    assert report["serial_s"] + sum(row["wall_s"] for row in report["regions"]) + \
        report["ranks"]["mpi"]["mean_s"] <= report["wall_s"]
    assert ", 2 threads," in recording.stderr and "blocked" not in recording.stderr


def test_with_every_rank_in_mpi_it_is_communication():
    recording = record_ranks(OPEN_MPI, GCC, COMMUNICATION)

    check_states(recording)
    assert recording.folded("blame").through("exchange", "MPI_Sendrecv").seconds >= \
        0.9 * (recording.truth["step0"] + recording.truth["step1"])
    assert recording.row("findings", kind="mpi")["line"] in [
        line_of("mpi_late_rank.c", text) for text in ("MPI_Sendrecv(", "/* the exchange */")]


@pytest.mark.parametrize("mpi, skew_s", [(OPEN_MPI, -3600.0), (MPICH, 0.0123)], ids=str)
def test_merged_ranks_without_openmp_are_aligned_whatever_their_clocks_say(bpf, mpi, skew_s):
    folder, program = scratch_folder(), build("mpi_late_rank.c", flags=mpi.flags(), openmp=False)
    library = build("skewed_clock.c", flags=["-shared", "-fPIC"], openmp=False)
    script = f"""rank=${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}
                 exec env LD_PRELOAD={library} SKEW_NS=$((rank * {round(skew_s * 1e9)})) \
                     {OMPBPF} record -F {HZ} -o {folder}/%r.data -- \
                     env -u LD_PRELOAD {program} {IN_TURN}"""
    result = on_a_quiet_machine(lambda env: run(mpi.launch("sh", "-c", script), env=MPI_ENV | env))
    ompbpf("merge", "-o", folder / "job", folder / "0.data", folder / "1.data")
    ompbpf("merge", "-o", folder / "again", folder / "job")
    merged = Recording(folder / "job", result)

    check_states(merged)
    check_blame(merged)
    assert "clocks were up to" in " ".join(merged.report["notes"])
    assert merged.report["efficiency"]["parallel"] < 0.7
    assert Recording(folder / "again").folded("blame").weights == merged.folded("blame").weights
    assert "merge its profile" in Recording(folder / "0.data").row("findings", kind="mpi")["text"]


def test_top_blames_the_late_rank(bpf):
    program = build("mpi_late_rank.c", flags=MPICH.flags())

    with Job(MPICH.launch(program, RANK_1, 200), env=MPI_ENV, threads=1) as job:
        with Terminal([OMPBPF, "top", "-p", job.process.pid], columns=120) as terminal:
            terminal.wait_for("m mpi", "= MPI ", "mpi in chemistry")
        job.finish()
