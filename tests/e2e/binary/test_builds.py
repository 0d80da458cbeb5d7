"""The same program gives the same profile, however it was compiled, linked and packaged."""
import re
import shutil
import sys
from pathlib import Path

import pytest

from harness import (CLANG, CLANG19, CLANG19_SHIM, CLANG_SHIM, GCC, GCC_LIBOMP_SHIM, OMPBPF,
                     Recording, build, line_of, lopsided, record, record_unstolen, require_tool,
                     run, scratch_folder)
from harness.programs import source_path

SECONDS = 0.12
STATIC_LIBGOMP = "-l:libgomp.a -Wl,--as-needed"
LIBRARY = ["-shared", "-fPIC"]


def check_program(program, setup, runtime=None, **options):
    recording = record_unstolen([program, SECONDS], setup, hz=lopsided.HZ, **options)
    region = recording.row("regions", function="solve")

    lopsided.check(recording, "main", "run_lopsided")
    assert region["line"] == line_of("lopsided.h", "the lopsided region")
    assert recording.row("functions", function="heavy")["file"].endswith("lopsided.h")
    recording.row("processes", source=setup.source,
                  runtime=runtime or ("libgomp" if setup is GCC else "libomp"))
    if setup.source == "ompt":
        assert region["calls"] == recording.truth["steps"]
    return recording


def copy_of(path, name=None):
    return Path(shutil.copy(path, scratch_folder() / (name or Path(path).name)))


BUILDS = [
    (GCC, "-no-pie -fno-pie"), (CLANG_SHIM, "-no-pie -fno-pie"),
    (GCC, "-static"), (GCC, "-static-pie"), (GCC, STATIC_LIBGOMP),
    (GCC, "-flto"), (CLANG, "-flto"),
    (GCC, "-fno-plt"), (CLANG, "-fno-plt"),
    (GCC, "-fcf-protection -Wl,-z,ibtplt,-z,now,-z,noseparate-code"),
    (GCC, "-O0"), (CLANG_SHIM, "-O0"), (GCC, "-O3 -ffunction-sections -Wl,--gc-sections"),
    (GCC, "-gdwarf-4"), (GCC, "-gdwarf-5 -gz"), (CLANG, "-gdwarf-4 -gz"), (CLANG, "-gdwarf-5"),
    (GCC, "-gsplit-dwarf"), (GCC, "-gsplit-dwarf -gdwarf-4"), (CLANG, "-gsplit-dwarf"),
    (GCC, "-g1"), (CLANG, "-gline-tables-only"),
    (CLANG19_SHIM, "-O2"), (CLANG19, "-O2"), (GCC_LIBOMP_SHIM, "-O2"),
]


@pytest.mark.parametrize("compiler, flags", BUILDS, ids=str)
def test_build_flags(compiler, flags):
    check_program(compiler.build("lopsided.c", flags.split()), compiler)


@pytest.mark.parametrize("compiler, flags", [(GCC, []), (GCC, ["-Wl,--build-id=none"]),
                                             (GCC, ["-static"]), (CLANG, [])], ids=str)
def test_stripped_with_a_separate_debug_file(compiler, flags):
    check_program(lopsided.strip(copy_of(compiler.build("lopsided.c", flags))), compiler)


@pytest.mark.parametrize("compiler, flags", [(GCC, []), (CLANG, []), (GCC, ["-static"]),
                                             (GCC, STATIC_LIBGOMP.split())], ids=str)
def test_stripped_of_everything(compiler, flags):
    program = compiler.build("lopsided.c", [*flags, "-s"])
    recording = record_unstolen([program, SECONDS], compiler, hz=lopsided.HZ)
    truth, (region,) = recording.truth, recording.report["regions"]
    margin = 0.05 * SECONDS

    # clang leaves the function's name in a string for the runtime.
    assert re.fullmatch(r"lopsided\+0x\w+" if compiler is GCC else "solve", region["function"])
    assert region["wall_s"] == pytest.approx(truth["solve"], abs=margin)
    assert truth["waited for heavy"] - margin <= region["states"]["barrier"] <= \
        2 * truth["solve"] - truth["heavy"] - truth["light"] + margin
    assert recording.complete_share >= 0.995


def test_a_stripped_static_libgomp_of_another_build_is_pointed_out(bpf):
    path = scratch_folder() / "ompbpf.data"
    run(["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /usr/lib/gcc && exec "$@"', "sh",
         OMPBPF, "record", "-o", path, "--", GCC.build("lopsided.c", ["-static", "-s"]), 0.02])

    assert "has libgomp linked in and stripped" in Recording(path).text("report")


def test_debug_information_that_cannot_be_read_is_pointed_out(bpf):
    program = copy_of(GCC.build("lopsided.c"))
    run([require_tool("dwz"), "--dwarf-5", "-m", program.parent / "shared", program,
         shutil.copy(program, program.parent / "twin")])
    (program.parent / "shared").unlink()
    recording = record([program, 0.02], hz=lopsided.HZ)

    assert "shared is missing, or belongs to another build" in " ".join(
        recording.text("report").split())
    recording.row("regions", function="solve")


def test_paths_with_spaces_and_other_letters(setup):
    folder = scratch_folder() / "größe 计算"
    folder.mkdir()
    program = shutil.copy(setup.build("lopsided.c"), folder / "é prog (deleted)")

    assert str(program) in check_program(program, setup).report["processes"][0]["command"]


@pytest.mark.parametrize("how", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"])
def test_the_users_own_tool_stays_and_stacks_are_used(how):
    tool = build("empty_tool.c", "clang", LIBRARY, name="libtool.so")
    recording = record_unstolen(
        [CLANG.build("lopsided.c"), SECONDS], hz=lopsided.HZ, env={how: tool})

    lopsided.check(recording, "main")
    recording.row("processes", source="stacks")
    assert "OMPT tool" in recording.stderr and "OMPT tool" in recording.text("report")


def renamed_runtime(compiler, soname, name):
    """A copy of a runtime under another name, as auditwheel and Intel make them."""
    path = run([compiler, f"-print-file-name={soname}"]).stdout.strip()
    runtime = copy_of(path, name)
    run([require_tool("patchelf"), "--set-soname", name, runtime])
    return runtime


def linked_to(binary, soname, runtime):
    binary = copy_of(binary)
    run(["patchelf", "--replace-needed", soname, runtime.name, binary])
    run(["patchelf", "--set-rpath", runtime.parent, binary])
    return binary


@pytest.mark.parametrize("compiler, soname, name", [
    (GCC, "libgomp.so.1", "libgomp-a34b3233.so.1"),
    (CLANG_SHIM, "libomp.so.5", "libiomp5.so"),
    (CLANG, "libomp.so.5", "libiomp5.so"),
], ids=str)
def test_a_runtime_under_another_name(compiler, soname, name):
    runtime = renamed_runtime(compiler.compiler, soname, name)

    check_program(linked_to(compiler.build("lopsided.c"), soname, runtime), compiler)


def record_python(libraries, setup=None, **options):
    script = f"""if True:
        import ctypes, sys, time
        time.sleep(0.05)
        for path in sys.argv[1:]:
            ctypes.CDLL(path).run_lopsided(ctypes.c_double({SECONDS}))"""
    return record_unstolen(
        [sys.executable, "-S", "-c", script, *libraries], setup, hz=lopsided.HZ, **options)


def test_a_runtime_loaded_late_through_ctypes(setup):
    recording = record_python([setup.build("lopsided.c", LIBRARY, name="libsolver.so")], setup)

    lopsided.check(recording, "<module> [python <string>]", "ffi_call", "run_lopsided")
    recording.row("processes", source=setup.source)


def library_on(runtime):
    compiler = GCC if "gomp" in runtime else CLANG
    soname = "libgomp.so.1" if compiler is GCC else "libomp.so.5"
    library = compiler.build("lopsided.c", LIBRARY, name="libsolver.so")
    if runtime == soname:
        return library
    return linked_to(library, soname, renamed_runtime(compiler.compiler, soname, runtime))


@pytest.mark.parametrize("first, second, how", [
    ("libgomp.so.1", "libomp.so.5", CLANG_SHIM),
    ("libomp.so.5", "libgomp.so.1", CLANG_SHIM),
    ("libomp.so.5", "libgomp.so.1", CLANG),
    ("libgomp.so.1", "libgomp-a34b3233.so.1", GCC),
    ("libomp.so.5", "libiomp5.so", CLANG_SHIM),
    ("libomp.so.5", "libiomp5.so", CLANG),
], ids=str)
def test_two_runtimes_in_one_process(first, second, how):
    recording = record_python([library_on(first), library_on(second)], how, policy="passive",
                              env={"KMP_DUPLICATE_LIB_OK": "true"})
    truth, margin = recording.truth, 0.1 * SECONDS
    region_seconds = sum(row["wall_s"] for row in recording.report["regions"])

    assert region_seconds == pytest.approx(truth["solve"], abs=margin)
    assert recording.folded().through("run_lopsided", lopsided.region_frame(), "heavy").seconds == \
        pytest.approx(truth["heavy"], abs=margin)
    # The resting runtime's worker belongs to no team of the other's.
    assert truth["waited for heavy"] - margin <= recording.report["states"]["barrier"] <= \
        2 * truth["solve"] - truth["heavy"] - truth["light"] + margin


def wall_of_regions(recording, source, marker):
    return {row["function"]: row["wall_s"] for row in recording.report["regions"]
            if row["line"] == line_of(source, marker)}


def built_by_flang(source):
    program = scratch_folder() / "program"
    libomp_folder = run(["llvm-config", "--libdir"]).stdout.strip()
    run([require_tool("flang-new-19"), "-O2", "-g", "-fopenmp", source_path(source),
         f"-L{libomp_folder}", "-o", program], cwd=program.parent)
    return program


@pytest.mark.parametrize("how", ["-O2", "-O0", "flang"])
def test_fortran_modules_and_internal_procedures(how):
    source = "fortran_solver.f90"
    program = built_by_flang(source) if how == "flang" else build(source, flags=[how])
    recording = record_unstolen([program], hz=lopsided.HZ)
    margin = 0.04 * sum(recording.truth.values())

    for name, marker in [("sweep", "in the module procedure"), ("relax", "in its internal"),
                         ("boundary", "in the program's internal")]:
        (function, seconds), = wall_of_regions(recording, "fortran_solver.f90", marker).items()
        assert function.split("::")[-1] == name
        assert seconds == pytest.approx(recording.truth[name], abs=margin)
    assert not [name for name in recording.folded().frames if re.search(r"_MOD_|MAIN__|^_Q", name)]
    # The program's work is to call omp_get_wtime().
    assert recording.state_share("runtime") <= 0.03


@pytest.mark.parametrize("compiler", [GCC, CLANG_SHIM, CLANG19], ids=str)
def test_cpp_templates_and_lambdas(compiler):
    recording = record_unstolen([compiler.build("templates.cpp")], compiler, hz=lopsided.HZ)
    truth = recording.truth
    margin = 0.04 * sum(truth.values())
    (template, template_seconds), = \
        wall_of_regions(recording, "templates.cpp", "in the function template").items()
    (closure, closure_seconds), = \
        wall_of_regions(recording, "templates.cpp", "in the lambda").items()

    assert wall_of_regions(recording, "templates.cpp", "in the member") == pytest.approx(
        {f"grid::Field<{cell}>::smooth": truth[cell] for cell in ("float", "double")}, abs=margin)
    assert template.startswith("grid::for_each") and closure.startswith("main")
    assert template_seconds == pytest.approx(truth["for_each"], abs=margin)
    assert not recording.folded().through("truth_now", re.compile(r"\[parallel")).weights
    assert closure_seconds == pytest.approx(truth["lambda"], abs=margin)
