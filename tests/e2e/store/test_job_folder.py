"""Ranks that are given one name share a folder, which every reader takes."""
import json
import time

import pytest

from harness import (MPI_ENV, MPICH, OMPBPF, OPEN_MPI, Job, Recording, build, ompbpf, record, run,
                     scratch_folder)

pytestmark = [pytest.mark.any_load, pytest.mark.usefixtures("bpf")]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def record_ranks(folder, size, *command, name="job", status=0):
    """As srun starts them. The status is the last rank's."""
    ranks = [Job([OMPBPF, "record", "--sampler", "perf", "-o", name.format(rank=rank), "--",
                  *command], env={"SLURM_PROCID": rank, "SLURM_STEP_NUM_TASKS": size}, cwd=folder)
             for rank in range(size)]
    return [rank.finish(status if rank is ranks[-1] else 0) for rank in ranks]


@pytest.mark.parametrize("mpi", [OPEN_MPI, MPICH], ids=str)
def test_a_job_is_one_line_and_needs_no_merging(mpi):
    folder = scratch_folder()
    program = build("mpi_late_rank.c", flags=mpi.flags())

    result = run(mpi.launch(OMPBPF, "record", "-o", "job", "--", program, 1, 20), env=MPI_ENV,
                 threads=1, cwd=folder)

    files = sorted((folder / "job").iterdir())
    ompbpf("merge", "-o", folder / "merged", folder / "job")
    report = Recording(folder / "merged").report
    assert [path.name for path in files] == ["rank-0.data", "rank-1.data"]
    assert result.stderr.count("next: ompbpf report job\n") == result.stderr.count("recorded") == 1
    assert Recording(folder / "job").report == report
    assert json.loads(ompbpf("report", "--json", *files).stdout) == report
    assert "chemistry" in ompbpf("flamegraph", "-m", "blame", *files).stdout
    for reader in (["locks"], ["annotate"], ["export", "-f", "trace"], ["diff", folder / "merged"]):
        assert ompbpf(*reader, folder / "job").stdout


def test_a_name_that_no_other_rank_has_stays_a_file():
    folder = scratch_folder()

    record_ranks(folder, 2, "sleep", 0.05, name="own-{rank}")
    record_ranks(folder, 2, "sleep", 0.05, name="each-%r")
    record_ranks(folder, 1, "sleep", 0.05, name="alone")

    assert names(folder) == ["alone", "each-0", "each-1", "own-0", "own-1"]
    assert all(path.is_file() for path in folder.iterdir())


def test_a_name_that_ends_in_a_slash_is_a_folder():
    folder = scratch_folder()

    record_ranks(folder, 2, "sleep", 0.05, name="job/")

    assert names(folder / "job") == ["rank-0.data", "rank-1.data"]


def test_earlier_runs_are_kept_and_never_mixed_in():
    folder = scratch_folder()
    earlier = record(["sleep", 0.05]).path.rename(folder / "job").read_bytes()
    program = build("naps.c")

    record_ranks(folder, 3, program, 0.05)
    record_ranks(folder, 2, program, 0.05)
    smaller = Recording(folder / "job").report
    record_ranks(folder, 2, "sh", "-c", "sleep 0.05; exit $SLURM_PROCID", status=1)
    failed = Recording(folder / "job").report

    assert (folder / "job.old").read_bytes() == earlier and names(folder) == ["job", "job.old"]
    assert [row["rank"] for row in smaller["processes"]] == [0, 1]
    assert "rank-2.data.old" in names(folder / "job")
    assert failed["exit"]["status"] == 1 and not failed["regions"]
    assert "two runs" in ompbpf("report", *(folder / "job").iterdir(), status=1).stderr


def test_a_file_that_is_no_profile_stays():
    folder = scratch_folder()
    (folder / "job").write_text("notes")
    ranks = [Job([OMPBPF, "record", "-o", "job", "--", "touch", "ran"], cwd=folder,
                 env={"PMI_RANK": rank, "PMI_SIZE": 2}) for rank in range(2)]

    assert all("another name" in rank.finish(125).stderr for rank in ranks)
    assert names(folder) == ["job"] and (folder / "job").read_text() == "notes"


def test_a_smaller_job_that_fails_leaves_the_earlier_one_whole():
    folder = scratch_folder()
    record_ranks(folder, 3, "sleep", 0.05)
    time.sleep(1.2)

    record_ranks(folder, 1, "sh", "-c", "sleep 0.05; exit 1", status=1)

    result = ompbpf("report", "--json", folder / "job")
    assert [row["command"] for row in json.loads(result.stdout)["processes"]] == ["sleep 0.05"] * 3
    assert "not the latest run" in result.stderr


def test_a_rank_that_comes_late_still_runs():
    folder = scratch_folder()
    command = [OMPBPF, "record", "-o", "job", "--", "sh", "-c", "echo ready; cat"]

    with Job(command, env={"PMI_RANK": 0, "PMI_SIZE": 2}, cwd=folder) as first:
        first.wait_for()
        late = run(command, env={"PMI_RANK": 1, "PMI_SIZE": 2}, cwd=folder)
        first.finish()

    assert names(folder) == ["job", "job.rank-1.data"] and "report job job.rank-" in late.stderr
