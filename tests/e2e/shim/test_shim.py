"""The shims on their own, in real programs and runtimes: no profiler runs here."""
import itertools
import re
import resource
import shutil
import sys

import pytest

from harness import ROOT, build, require_tool, run, scratch_folder
from harness.shims import (AT_USUAL_LIMIT, LOADED, LOCKS, PLAIN, build_prober,
                           build_unlinked_plugin, symbols)

pytestmark = pytest.mark.any_load

LIBRARIES = "/usr/lib/x86_64-linux-gnu"

SCENARIOS = ["regions", "nesting", "tasks", "locks", "forking", "pausing"]
CLANG_SCENARIOS = ["teams", "helpers"]

# A callback or a wrapper reaches only those that neither wait, allocate nor enter the kernel.
IN_CALLBACKS = {"__errno_location", "pthread_getcpuclockid", "pthread_self"}
AT_START = {"__register_atfork", "close", "dladdr1", "dlerror", "dlsym", "strcmp",
            "fcntl", "ftruncate", "getpid", "getrlimit", "madvise", "memfd_create", "mmap"}
IN_WRAPPERS = {"__libc_stack_end", "__pthread_register_cancel", "__pthread_unregister_cancel",
               "__sigsetjmp", "memcpy"}
AT_FIRST_USE = {"pthread_setspecific", "sched_getscheduler", "syscall"}
AT_START_OF_WRAPPERS = {"_r_debug", "basename", "dlopen", "getenv", "mprotect", "munmap",
                        "pthread_key_create", "shmat", "shmctl", "shmdt", "shmget", "strcspn",
                        "strncmp"}
IN_MLOCKALL = {"mlock2", "munlock", "open", "read", "strchr"}
HARDENING = {"__stack_chk_fail", "__memcpy_chk"}
ALLOWED = {PLAIN: IN_CALLBACKS | AT_START,
           LOCKS: IN_CALLBACKS | AT_START | IN_WRAPPERS | AT_FIRST_USE | AT_START_OF_WRAPPERS |
           IN_MLOCKALL}


def states_program(compiler, sources=()):
    return build(["shim_states.c", *sources], compiler, [f"-I{ROOT}"])


@pytest.mark.parametrize("shim", [PLAIN, LOCKS], ids=lambda path: path.name)
def test_a_shim_has_no_tls_and_imports_little_and_from_libc_alone(shim):
    headers = run([require_tool("readelf"), "-W", "--segments", "--dynamic", shim]).stdout
    imports = symbols(shim, "U")
    needed = {line.split()[-1] for line in headers.splitlines() if "(NEEDED)" in line}

    assert "LOAD" in headers and "TLS" not in headers
    assert "NOW NODELETE" in headers
    assert "(FINI_ARRAY)" not in headers, "the start files have no unwind tables"
    assert needed <= {"[libc.so.6]", "[libdl.so.2]", "[libpthread.so.0]", "[ld-linux-x86-64.so.2]"}
    assert "memfd_create" in imports
    assert imports - HARDENING <= ALLOWED[shim]


@pytest.mark.parametrize("shim", [PLAIN, LOCKS], ids=lambda path: path.name)
def test_a_shim_needs_nothing_newer_than_glibc_2_28(shim):
    needs = run([require_tool("readelf"), "--version-info", shim]).stdout.split("Version needs")[1]
    versions = re.findall(r"Name: GLIBC_(\S+)", needs)

    assert versions and all([*map(int, each.split("."))] <= [2, 28] for each in versions)


@pytest.mark.parametrize("runtime", [None, "libgomp.so.1", "libomp.so.5"])
def test_a_program_finds_the_same_functions_as_it_does_alone(runtime):
    program = build_prober(["-Wl,--no-as-needed", f"-l:{runtime}"] if runtime else [])
    alone = run([program]).stdout

    assert ("omp_init_lock weak=0 dlsym=0" in alone) == (not runtime)
    assert run([program], env=LOADED["locks"]).stdout == alone


@pytest.mark.parametrize("shim", LOADED)
@pytest.mark.parametrize("compiler, scenario", [
    *itertools.product(["clang", "clang-19"], SCENARIOS + CLANG_SCENARIOS),
    *itertools.product(["gcc+libomp"], SCENARIOS)])
def test_the_table_follows_the_runtime(compiler, scenario, shim):
    assert run([states_program(compiler), scenario], env=LOADED[shim]).stdout == "ok\n"


@pytest.mark.parametrize("shim", LOADED)
@pytest.mark.parametrize("how", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD", "linked"])
def test_the_users_own_tool_stays_in_place(how, shim):
    env = dict(LOADED[shim])
    tool = build("empty_tool.c", "clang", ["-shared", "-fPIC"], openmp=False)
    if how == "LD_PRELOAD":
        env[how] = f"{env.get(how, '')} {tool}"
    elif how == "OMP_TOOL_LIBRARIES":
        env[how] = f"/missing.so:{tool}:{env.get(how, '')}"
    program = states_program("clang", ["empty_tool.c"] if how == "linked" else [])

    messages = run([program, "regions"], env=env, status=1).stderr
    assert messages.count("the empty tool has started") == 1
    assert "TABLE_HAS_OMPT" in messages


@pytest.mark.parametrize("beside", ["", f"{LIBRARIES}/libjemalloc.so.2"], ids=["libc", "jemalloc"])
def test_the_wrappers_change_no_result_and_no_errno(beside):
    program = build("lock_behaviour.c", openmp=False)
    bare = run([program], env={"LD_PRELOAD": beside})

    assert bare.stdout.endswith("done\n") and bare.stderr == ""
    for preload in (f"{LOCKS} {beside}", f"{beside} {LOCKS}"):
        wrapped = run([program], env={"LD_PRELOAD": preload})
        assert (wrapped.stdout, wrapped.stderr) == (bare.stdout, "")


def test_a_program_runs_on_where_no_table_can_be_made():
    program = build("lock_behaviour.c", openmp=False)

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    assert run([program], env=LOADED["locks"], preexec_fn=limit_files).stdout == \
        run([program]).stdout


@pytest.mark.parametrize("before, after, expected", [
    (1, 0, "locked, locked"), (4.5, 0, "locked, locked"), (0, 4.5, "locked, locked"),
    (0, 6, "locked, refused"), (6, 0, "Cannot allocate memory")])
def test_a_program_can_lock_as_much_memory_as_it_can_alone(before, after, expected):
    command = [*AT_USUAL_LIMIT, build("locked_memory.c", openmp=False), before, after, 1000, 1000]

    assert run(command).stdout == run(command, env=LOADED["locks"]).stdout == f"{expected}\n"


def test_the_wrappers_leave_a_program_its_address_space():
    program = build("locked_memory.c", openmp=False)
    command = ["prlimit", f"--as={128 << 20}", *AT_USUAL_LIMIT, program, 116]

    assert run(command, env=LOADED["locks"]).stdout == run(command).stdout


def plugins_with_own_runtimes(folder):
    """As in Python, where each package may bundle libgomp under a name of its own."""
    plugin = build("team_plugin.c", "gcc", ["-shared", "-fPIC"])
    for source, name in ((plugin, "bundled.so"), (f"{LIBRARIES}/libgomp.so.1", "libgomp-x.so")):
        shutil.copy(source, folder / name)
        (folder / name).write_bytes(
            (folder / name).read_bytes().replace(b"libgomp.so.1\0", b"libgomp-x.so\0"))
    return [plugin, folder / "bundled.so"]


def test_libraries_that_are_loaded_late_keep_their_own_runtimes():
    folder = scratch_folder()
    plugins = [*plugins_with_own_runtimes(folder),
               build("team_plugin.c", "clang", ["-shared", "-fPIC"])]
    script = "import ctypes, sys\nloaded = [ctypes.CDLL(path) for path in sys.argv[1:]]\n" \
        "print([each.add_thread_numbers() for each in loaded])"

    result = run([sys.executable, "-c", script, *plugins],
                 env=LOADED["locks"] | {"LD_LIBRARY_PATH": folder})
    assert result.stdout == "[6, 6, 6]\n"


@pytest.mark.parametrize("order", [1, -1], ids=["first", "second"])
def test_a_library_that_was_not_linked_with_its_runtime_keeps_it_beside_another(order):
    folder = scratch_folder()
    _, unlinked = build_unlinked_plugin("now")
    _, bundled = plugins_with_own_runtimes(folder)
    host = build("plugin_host.c", openmp=False)

    result = run([host, *[unlinked, bundled][::order] * 2],
                 env=LOADED["locks"] | {"LD_LIBRARY_PATH": folder})
    assert result.stdout == "6\n" * 4


def test_libraries_that_take_turns_at_one_address_keep_their_own_runtimes():
    folder = scratch_folder()
    host = build("plugin_host.c", openmp=False)

    result = run([host, *plugins_with_own_runtimes(folder) * 3],
                 env=LOADED["locks"] | {"LD_LIBRARY_PATH": folder})
    assert result.stdout == "6\n" * 6
