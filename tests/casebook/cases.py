"""The casebook's programs: how each is built and run, with its fault and with its fix.

A program's head says what is wrong with it. A comment `FAULT` marks a line at which the finding may
point, and `FAULT+N` the next N lines too. A fault that lies in no line has no mark.
"""
import contextlib
import dataclasses
import re
from pathlib import Path

from harness import MPI_ENV, MPICH, ON_TWO_CPUS, OPEN_MPI, Job, build, ompbpf

FOLDER = Path(__file__).resolve().parent
FIRST_CPU = ON_TWO_CPUS[-1].partition(",")[0]


@dataclasses.dataclass(frozen=True)
class Variant:
    """One way to build and start a program. It has two threads, unless env says otherwise."""
    flags: tuple = ()
    env: dict = dataclasses.field(default_factory=dict)
    launcher: tuple = ()
    openmp: bool = True
    busy_neighbour: bool = False

    def surroundings(self):
        if self.busy_neighbour:
            return Job([*ON_TWO_CPUS, "sh", "-c", "while :; do :; done"])
        return contextlib.nullcontext()


PLAIN = Variant()
EDITED = Variant(flags=("-DFIXED",))


@dataclasses.dataclass(frozen=True)
class Case:
    source: str
    kind: str | None  # of the finding that names the fault; None if there is no such finding
    faulty: Variant = PLAIN
    fixed: Variant | None = EDITED  # None if there is no gain to measure
    label: str = ""  # tells cases of one program apart
    flags: tuple = ()  # for both variants
    library: str = ""  # built as a shared library, and linked
    mpi: bool = False
    compilers: tuple = ("gcc", "clang")
    record_options: tuple = ()
    status: int = 0
    must_show: bool = True  # if not, no finding is as good as a true one
    false_advice: str = ""  # what no finding may say

    @property
    def name(self):
        return Path(self.source).stem + (f"-{self.label}" if self.label else "")

    @property
    def is_sound(self):
        return self.source.startswith("sound/")

    def command(self, compiler, variant):
        """Builds the variant if need be."""
        flags = [*self.flags, *variant.flags]
        if self.source.endswith(".f90"):
            flags.append("-cpp")
        if self.mpi:
            flags += MPICH.flags()
        if self.library:
            flags.append(build(FOLDER / self.library, compiler, [*flags, "-shared", "-fPIC"],
                               openmp=False, name=f"lib{Path(self.library).stem}.so"))
        program = build(FOLDER / self.source, compiler, flags, variant.openmp)
        return [*variant.launcher, *(MPICH.launch(program) if self.mpi else [program])]

    def record(self, compiler, path, sampler="bpf"):
        """Records the faulty program into path."""
        command = self.command(compiler, self.faulty)
        with self.faulty.surroundings():
            ompbpf("record", "-o", path, "--sampler", sampler, *self.record_options, "--",
                   *ON_TWO_CPUS, *command, env=self.faulty.env, status=self.status)

    def marked_lines(self):
        """A set of (file name, line)."""
        marked = set()
        for path in (FOLDER / name for name in (self.source, self.library) if name):
            for number, line in enumerate(path.read_text().splitlines(), 1):
                if mark := re.search(r"\bFAULT(\+\d+)?", line):
                    marked |= {(path.name, number + i) for i in range(int(mark[1] or 0) + 1)}
        return marked

    def is_at_fault(self, finding):
        marked = self.marked_lines()
        return not marked or (Path(finding["file"] or "").name, finding["line"]) in marked


def with_env(**env):
    return Variant(env=env)


def under_open_mpi(*options):
    return Variant(env=MPI_ENV, launcher=(f"mpirun.{OPEN_MPI}", *OPEN_MPI.launch_options,
                                          *options, "-n", 1))


def on_two_ranks(label, *flags):
    env = MPI_ENV | {"OMP_NUM_THREADS": 1}
    return Case("mpi/uneven_ranks.c", "mpi", Variant(env=env), Variant(EDITED.flags, env), label,
                flags, mpi=True)


GFORTRAN = ("gcc",)
LONG_REGION = "setting/one_long_loop.c"

CASES = [
    Case("serial/table_setup.c", "serial"),
    Case("serial/diagnostics.c", "serial"),
    Case("serial/team_of_one.c", "serial"),
    Case("serial/strict_if.c", "serial"),
    Case("serial/no_openmp.c", "serial", Variant(openmp=False), PLAIN),
    Case("serial/long_single.c", "serial"),

    Case("imbalance/long_rows_last.c", "imbalance"),
    Case("imbalance/long_rows_first.cpp", "imbalance", false_advice=r"or (schedule\()?guided"),
    Case("imbalance/stiff_cells.c", "imbalance"),
    Case("imbalance/large_chunk.c", "imbalance"),
    Case("imbalance/ocean_and_ice.c", "imbalance"),
    Case("imbalance/long_task.c", "imbalance"),

    Case("granularity/chunks_of_one.c", "granularity"),
    Case("granularity/short_inner_loop.c", "granularity"),
    Case("granularity/fine_quadrature.c", "granularity"),
    Case("granularity/many_barriers.c", "granularity"),

    Case("lock/long_critical.c", "lock"),
    Case("lock/critical_sum.c", "lock"),
    Case("lock/one_grid_lock.c", "lock"),
    Case("lock/cache_mutex.c", "lock"),
    Case("lock/random_walks.c", "lock"),
    Case("lock/ordered_blocks.c", "lock"),
    Case("lock/own_spin_lock.c", "lock"),
    Case("lock/opposite_transfers.c", "deadlock", Variant(launcher=("timeout", 2)), None,
         record_options=("-d", 1), status=124),

    Case("sharing/neighbouring_tallies.c", "sharing"),
    Case("sharing/one_counter.c", "sharing"),
    Case("sharing/spectrum.c", "sharing", label="256", flags=("-DBINS=256",)),
    Case("sharing/spectrum.c", "sharing", label="4096", flags=("-DBINS=4096",)),
    Case("sharing/progress_marks.c", "sharing", must_show=False),
    Case("sharing/interleaved_cells.c", "sharing", must_show=False),
    Case("sharing/separate_sweeps.c", None, must_show=False, false_advice="MALLOC_"),

    Case("allocation/scratch_polynomial.c", "allocation"),
    Case("allocation/neighbour_lists.cpp", "allocation"),
    Case("allocation/column_work.f90", "allocation", compilers=GFORTRAN),

    Case("kernel/trimmed_heap.c", "kernel",
         fixed=with_env(MALLOC_TRIM_THRESHOLD_=1 << 30, MALLOC_MMAP_THRESHOLD_=1 << 25)),
    Case("kernel/small_writes.c", "kernel"),
    Case("kernel/first_touch.c", "kernel", false_advice="MALLOC_"),

    Case("blocked/polling_pause.c", "blocked"),
    Case("blocked/synced_log.c", "blocked"),
    Case("blocked/slow_fetch.c", "blocked"),

    Case("tls/coin_tosses.c", "tls", library="tls/generator.c"),

    Case("setting/short_steps.c", "setting", with_env(OMP_WAIT_POLICY="passive"), PLAIN, "passive"),
    # libomp's waiting threads yield their CPUs, so only libgomp's fight with the other pool.
    Case("setting/rival_pools.c", "setting", fixed=with_env(OPENBLAS_NUM_THREADS=1),
         flags=("-l:libopenblas.so.0",), compilers=("gcc",)),
    # libomp keeps the threads of inner teams, so only libgomp creates them at every call.
    Case("setting/nested_rows.c", "setting", with_env(OMP_MAX_ACTIVE_LEVELS=2), PLAIN,
         compilers=("gcc",)),

    Case(LONG_REGION, "oversubscription",
         with_env(OMP_PLACES=f"{{{FIRST_CPU}}}", OMP_PROC_BIND="true"), PLAIN, "places"),
    Case(LONG_REGION, "oversubscription", Variant(launcher=("taskset", "-c", FIRST_CPU)), PLAIN,
         "taskset"),
    Case(LONG_REGION, "oversubscription", under_open_mpi(), under_open_mpi("--bind-to", "none"),
         "mpirun"),
    Case("setting/short_steps.c", "oversubscription", with_env(OMP_NUM_THREADS=8), PLAIN, "8"),
    Case("setting/relaxation.c", "unexplained", Variant(busy_neighbour=True), PLAIN, "neighbour"),

    on_two_ranks("one"),
    on_two_ranks("in_turn", "-DDRIFT=1"),

    *(Case(f"sound/{path.name}", None, fixed=None, must_show=False,
           compilers=GFORTRAN if path.suffix == ".f90" else Case.compilers)
      for path in sorted((FOLDER / "sound").iterdir())),
]
BY_NAME = {case.name: case for case in CASES}
