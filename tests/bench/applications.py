"""What recording costs on large programs that others wrote, and under Python."""
import contextlib
import os
import sqlite3
import statistics
import time
from pathlib import Path

from figures import TARGETS, Table, figure, judged
from growth import perf_seconds, record
from harness import OMPBPF, ROOT, Job, run, scratch_folder
from overhead import TEAM_SIZE, shares_taken
from profilers import HERE, Workload

LONG_RUN_S = 30
JOBS = HERE / "python_jobs.py"
LIGHTGBM_PYTHON = ROOT / "deps/unpacked/lightgbm/bin/python"
LAMMPS = ROOT / "deps/unpacked/lammps/bin/lmp"
MELT = """lattice fcc 0.8442
region box block 0 20 0 20 0 20
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
timer timeout {seconds} every 10
run 10000000
"""
WATER = """#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
"""


def _gromacs():
    folder = scratch_folder()
    (folder / "topol.top").write_text(WATER)
    (folder / "grompp.mdp").write_text("nsteps = -1\ndt = 0.002\ncoulombtype = PME\nnstlog = 0\n"
                                       "nstenergy = 0\ngen-vel = yes\n")
    # Three of spc216's own boxes each way, as molecules would overlap at the faces of any other.
    run("gmx solvate -cs spc216 -box 5.58618 -o conf.gro -p topol.top".split(), cwd=folder)
    run(["gmx", "grompp"], cwd=folder)
    return Workload(["gmx", "mdrun", "-ntmpi", 1, "-ntomp", TEAM_SIZE, "-s", folder / "topol.tpr",
                     "-maxh", LONG_RUN_S / 3600])


def _lammps():
    script = scratch_folder() / "in.melt"
    script.write_text(MELT.format(seconds=LONG_RUN_S))
    return Workload([LAMMPS, "-sf", "omp", "-screen", "none", "-in", script])


def _own_percent(workload):
    shares = shares_taken(workload)
    return 100 * shares["BPF"], 100 * shares["collector"]


def simulations(repeats=1):
    """ompbpf's share of the threads' time on GROMACS and LAMMPS for 30 s, beyond the timer's."""
    results = {name: [_own_percent(workload) for _ in range(repeats)]
               for name, workload in {"GROMACS": _gromacs(), "LAMMPS": _lammps()}.items()}
    return [Table(TARGETS, [
        judged(f"{name}, of which BPF has {statistics.median(bpf for bpf, _ in rounds):.2f}%",
               map(sum, rounds), 0.3, 2, "%") for name, rounds in results.items()])]


def _saved_until(path):
    """The date up to which a growing profile is whole, or None."""
    with contextlib.suppress(sqlite3.Error), \
            contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
        return database.execute("SELECT max(started_unix_ns + wall_ns) / 1e9 FROM recording "
                                "WHERE started_unix_ns").fetchone()[0]


def _most_unsaved_seconds(workload):
    """What `kill -9` would lose at the worst moment of a recording."""
    path = scratch_folder() / "profile"
    saved, most = None, 0
    with Job([OMPBPF, "record", "-o", path, "--", *workload.command]) as job:
        while job.process.poll() is None:
            saved = _saved_until(path) or saved
            most = max(most, time.time() - saved if saved else 0)
            time.sleep(0.05)
    return most


def first_look_ups(repeats=3):
    """The collector's time on a few seconds of LightGBM and PyTorch, beyond that on `true`."""
    workloads = {"LightGBM": (Workload([LIGHTGBM_PYTHON, JOBS, "lightgbm"]), 0.17),
                 "PyTorch": (Workload(["/usr/bin/python3", JOBS, "pytorch"]), 0.33)}
    empty = [record(Workload(["true"]))[1] for _ in range(repeats)]
    return [Table(TARGETS, [
        judged(f"{name}, after a start of {figure(empty, 2, ' s').partition(' (')[0]} "
               f"(perf: {perf_seconds(workload):.1f} s)",
               [record(workload)[1] - start for start in empty], target, 2, " s")
        for name, (workload, target) in workloads.items()] + [
        judged(f"{name}: the most that `kill -9` loses",
               [_most_unsaved_seconds(workload) for _ in range(repeats)], 1, 2, " s")
        for name, (workload, _) in workloads.items()])]


def _unreadable_python():
    """Debian's, without the symbols that tell its version. ompbpf then shows only C frames."""
    path = scratch_folder() / "python3"
    path.write_bytes(Path("/usr/bin/python3").read_bytes()
                     .replace(b"\0Py_Version\0", b"\0Py_Versioo\0")
                     .replace(b"\0Py_NewRef\0", b"\0Py_NewReg\0"))
    os.chmod(path, 0o755)
    return path


def python_frames(repeats=3):
    """What reading Python's frames adds to a recording of scikit-learn, of its threads' time."""
    plain, read = (Workload([python, JOBS, "sklearn"], {"env": {"PYTHONHOME": "/usr"}})
                   for python in (_unreadable_python(), "/usr/bin/python3"))
    added = [sum(_own_percent(read)) - sum(_own_percent(plain)) for _ in range(repeats)]
    return [Table(TARGETS, [judged("added by Python's frames", added, 1, 2, "%")])]
