"""The shims in programs that run on glibc 2.28, as on RHEL 8. `make test-glibc` runs this."""
import pytest

from harness import ROOT, build, record, run, scratch_folder
from harness.shims import AT_USUAL_LIMIT, LOADED, LOCKS, build_prober

PREFIX = ROOT / "deps/unpacked/glibc-2.28"
SYSROOT = PREFIX / "x86_64-conda-linux-gnu/sysroot"
LIBRARIES = [SYSROOT / "lib64", SYSROOT / "usr/lib64", PREFIX / "lib"]
AGAINST_OLD = [f"--sysroot={SYSROOT}", "-static-libgcc", f"-B{SYSROOT}/usr/lib64",
               *(f"-L{folder}" for folder in LIBRARIES)]
ON_OLD = [*AGAINST_OLD, f"-Wl,--dynamic-linker={SYSROOT}/lib64/ld-linux-x86-64.so.2",
          "-Wl,--disable-new-dtags", *(f"-Wl,-rpath,{folder}" for folder in LIBRARIES), "-ldl"]


@pytest.fixture(scope="module", params=["built here", "built against 2.28"])
def shims(request):
    """The environment that loads each shim."""
    if request.param == "built here":
        return LOADED
    folder = scratch_folder()
    built = {name: {variable: folder / path.name for variable, path in env.items()}
             for name, env in LOADED.items()}
    run(["make", "-j2", "-C", ROOT, "WERROR=1", f"BUILD={folder}",
         f"CC=gcc {' '.join(AGAINST_OLD)}",
         *(path for env in built.values() for path in env.values())], timeout=300)
    return built


def acquisitions(command):
    locks = record(command, options=["--locks"]).json("locks", "--all")["locks"]
    return {lock["name"]: lock["acquisitions"] for lock in locks}


def test_the_programs_get_no_library_of_this_machine():
    program = build("shim_states.c", "clang", [f"-I{ROOT}", *ON_OLD])
    listing = run([program], env={"LD_TRACE_LOADED_OBJECTS": 1, "LD_PRELOAD": LOCKS}).stdout
    paths = [line.split()[2] for line in listing.splitlines() if "=>" in line]

    assert any("libomp" in path for path in paths) and any("libc.so" in path for path in paths)
    assert all(path.startswith(str(PREFIX)) for path in paths)


@pytest.mark.parametrize("shim", LOADED)
@pytest.mark.parametrize("scenario", ["regions", "tasks", "locks", "forking"])
def test_the_table_follows_libomp(shims, shim, scenario):
    program = build("shim_states.c", "clang", [f"-I{ROOT}", *ON_OLD])

    assert run([program, scenario], env=shims[shim]).stdout == "ok\n"


def test_a_program_finds_no_function_that_this_glibc_lacks(shims):
    program = build_prober(["-Wl,--no-as-needed", "-lpthread", *ON_OLD])
    alone = run([program]).stdout

    assert "pthread_mutex_clocklock weak=0 dlsym=0" in alone
    assert run([program], env=shims["locks"]).stdout == alone


def test_a_program_can_lock_all_memory_under_the_usual_limit(shims):
    flags = ["-Wl,--as-needed", *ON_OLD]
    command = [*AT_USUAL_LIMIT, build("locked_memory.c", flags=flags, openmp=False), 0.5]

    assert run(command).stdout == run(command, env=shims["locks"]).stdout == "locked, locked\n"


def test_pthread_locks_are_counted():
    counts = acquisitions([build("lock_counts.c", flags=ON_OLD, openmp=False)])

    assert [counts[name] for name in ("hammered", "spinning", "catalog")] == [60_000] * 3


def test_the_locks_of_a_libgomp_that_is_loaded_late_are_counted():
    plugin = build("team_plugin.c", flags=["-shared", "-fPIC", "-Wl,-z,nodelete", *ON_OLD])
    counts = acquisitions([build("plugin_host.c", flags=ON_OLD, openmp=False), plugin])

    assert counts["critical"] == 6
