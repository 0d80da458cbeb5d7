"""What a cluster has: Slurm, an older system and kernel, the portable archive, and no root."""
import shutil
from pathlib import Path

import pytest

from debian_root import DebianRoot
from harness import (BUILD, MPI_ENV, MPICH, Recording, build, programs_findings, require_root,
                     require_tool, run, scratch_folder)
from virtual_machine import Guest

JOB_SCRIPT = """#!/bin/sh
#SBATCH --ntasks=2
echo the input | srun {ompbpf} record -o reader -- cat >echoed
srun --mpi=pmi2 {ompbpf} record -o job -- {program} 1 >printed
{ompbpf} record -o alone.data -- sleep 0.1
"""


def test_a_batch_job(user):
    require_root()
    require_tool("slurmd")
    program = user.copy(build("mpi_late_rank.c", flags=MPICH.flags()))
    (user.home / "job.sh").write_text(JOB_SCRIPT.format(ompbpf=user.ompbpf, program=program))

    run(["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child",
         Path(__file__).with_name("slurm.sh"),
         "setpriv", f"--reuid={user.uid}", f"--regid={user.gid}", "--clear-groups",
         "prlimit", "--memlock=65536", "env", "-C", user.home, "sbatch", "--wait", "job.sh"],
        cwd=scratch_folder(), env=MPI_ENV, threads=1, timeout=120)

    report = Recording(user.home / "job").report
    finding = programs_findings(report)[0]
    assert sorted(path.name for path in (user.home / "job").iterdir()) == \
        ["rank-0.data", "rank-1.data"]
    assert (report["sampler"], [row["rank"] for row in report["processes"]]) == ("perf", [0, 1])
    assert (finding["kind"], finding["function"]) == ("mpi", "chemistry")
    assert (user.home / "echoed").read_text() == "the input\n" * 2
    assert (user.home / "alone.data").is_file()


@pytest.fixture(scope="module")
def debian_11():
    require_root()
    return DebianRoot("bullseye", ["par2"])


def test_the_portable_archive_on_debian_11(debian_11):
    archive, = BUILD.glob("ompbpf-*-x86_64.tar.gz")
    shutil.copy(archive, debian_11.path / "tmp")
    assert not [path for name in ("glib-2.0", "bpf", "dw", "elf", "sqlite3", "jansson", "Zydis")
                for path in debian_11.path.glob(f"**/x86_64-linux-gnu/lib{name}.so*")]

    result = debian_11.run(f"""cd /tmp; mkdir "my home"; cd "my home"; tar -xf ../{archive.name}
        ln -s ompbpf-*/bin/ompbpf .; ulimit -l 64; head -c 20M /dev/urandom >file
        ./ompbpf doctor; env >alone; ./ompbpf record -o env.data -- env >recorded
        ./ompbpf record --locks -- par2 create -q -t2 -r10 file; ./ompbpf report""", user="nobody")

    home = debian_11.path / "tmp/my home"
    recording = Recording(home / "ompbpf.data")
    assert f"sudo '/tmp/my home/{archive.name.removesuffix('.tar.gz')}/bin/ompbpf' doctor" in \
        " ".join(result.stdout.split())
    assert (home / "recorded").read_text() == (home / "alone").read_text()
    assert "libgomp with states from stacks" in result.stdout
    assert max(row["calls"] for row in recording.report["regions"]) > 0  # the wrappers were loaded
    assert recording.complete_share >= 0.99
    assert sum(row["wall_s"] for row in recording.report["regions"]) > 0


@pytest.fixture(scope="module")
def guest(debian_11):
    debian_11.run("""apt-get -qq update; cd /root; apt-get -qq download \
        $(apt-cache depends linux-image-cloud-amd64 | awk '/Depends:/ { print $2 }')
        dpkg-deb -x linux-image-*.deb kernel""")
    programs = {f"{name}-{compiler}": build(f"{name}.c", compiler)
                for name in ("naps", "steady_job") for compiler in ("gcc", "clang")}
    return Guest("without_root", programs, unpacked=debian_11.path / "root/kernel")


def test_debians_own_setting_is_explained(guest):
    refusal = guest.result("paranoid", 125).stderr
    doctor = " ".join(guest.result("paranoid-doctor", 1).stdout.split())

    assert guest.result("release").stdout.startswith("5.10.")
    assert "run: sudo /bin/ompbpf record -o paranoid.data -- true" in refusal
    for text in (refusal, doctor):
        assert "perf_event_paranoid is 3" in text and "sysctl kernel.perf_event_paranoid=2" in text


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_ordinary_user_records_on_linux_5_10(guest, compiler):
    recording = guest.recording(f"naps-{compiler}")
    napping = recording.folded().through("main", "nap")

    assert recording.report["sampler"] == "perf" and recording.complete_share >= 0.99
    assert napping.seconds == pytest.approx(recording.truth["nap"],
                                            abs=0.03 * recording.thread_seconds)
    assert recording.folded("blame").through("main", "nap").seconds >= 0.85 * recording.truth["nap"]


def test_yama_hides_only_the_sleeps_of_an_attached_process(guest):
    busy, asleep = guest.recording("busy"), guest.recording("asleep")

    assert busy.folded("work").share("main", "checksum") >= 0.95
    assert asleep.state_share("blocked") >= 0.99 and "ptrace_scope" in asleep.stderr


def test_root_gets_the_perf_sampler_where_bpf_does_not_load(guest):
    recording = guest.recording("root")

    assert recording.report["sampler"] == "perf" and "did not take the BPF" in recording.stderr
