"""Builds tests/programs/* on demand, and keeps the results between runs."""
import dataclasses
import fcntl
import hashlib
import os
import sys
from pathlib import Path

import pytest

from .commands import run
from .paths import LLVM_19, PROGRAMS, ROOT
from .requirements import require_tool

_CACHE = ROOT / "build" / "programs"
_DEFAULT_FLAGS = ["-O2", "-g", "-fomit-frame-pointer", "-pthread", "-D_GNU_SOURCE", f"-I{PROGRAMS}"]
_GNU = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran"}
_DRIVERS = {
    "gcc": _GNU,
    "gcc+libomp": _GNU,
    "clang": {".c": "clang", ".cpp": "clang++"},
    "clang-19": {".c": "clang-19", ".cpp": "clang++-19"},
}


def _openmp_flags(compiler):
    if compiler == "clang-19":
        libraries = LLVM_19 / "lib"
        if not libraries.exists():
            pytest.skip("needs libomp 19: run `make deps`")
        return ["-fopenmp", "-idirafter", libraries / "clang/19/include", f"-L{libraries}",
                f"-Wl,-rpath,{libraries}"]
    if compiler == "gcc+libomp":
        # Named before libgomp, libomp provides every GOMP_ symbol, and libgomp is left out.
        return ["-fopenmp", "-Wl,--as-needed", "-l:libomp.so.5"]
    return ["-fopenmp"]


def source_path(source):
    """The file of tests/programs with this name, in any folder. A full path stays as it is."""
    if os.path.isabs(source):
        return Path(source)
    paths = list(PROGRAMS.rglob(source))
    assert len(paths) == 1, f"{len(paths)} files in {PROGRAMS} are called {source}"
    return paths[0]


def build(source, compiler="gcc", flags=(), openmp=True, name=None):
    """Compiles a file of tests/programs, or a list of them, and returns the output's path.

    compiler is "gcc", "clang", "clang-19" (with libomp 19) or "gcc+libomp"; the first file's suffix
    picks C, C++ or Fortran. flags come after `-O2 -g -fomit-frame-pointer` and the sources, so they
    can override those, name libraries, or be `-shared -fPIC`. Copy the result before changing it.
    """
    sources = [source_path(each) for each in (source if isinstance(source, list) else [source])]
    command = [require_tool(_DRIVERS[compiler][sources[0].suffix]), *_DEFAULT_FLAGS, *sources,
               *(_openmp_flags(compiler) if openmp else []), *flags, "-lm"]
    digest = hashlib.sha256(repr(command).encode())
    for path in sources + sorted(PROGRAMS.rglob("*.h")):
        digest.update(path.read_bytes())
    output = _CACHE / digest.hexdigest()[:16] / (name or sources[0].stem)
    finished = Path(f"{output}.built")
    output.parent.mkdir(parents=True, exist_ok=True)
    with open(output.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            run([*command, "-o", output], cwd=output.parent)
            finished.touch()
    return output


def stop_tests_after_compiling():
    """From now on, a test ends as it is about to start anything but a compiler."""
    compilers = {driver for drivers in _DRIVERS.values() for driver in drivers.values()}

    def check(event, arguments):
        if event == "subprocess.Popen" and os.path.basename(arguments[0]) not in compilers:
            pytest.skip("only compiling")

    sys.addaudithook(check)


def line_of(source, text):
    """The number of the one line of a test program that holds text."""
    lines = source_path(source).read_text().splitlines()
    numbers = [number for number, line in enumerate(lines, 1) if text in line]
    assert len(numbers) == 1, f"{text!r} is on lines {numbers} of {os.fspath(source)}"
    return numbers[0]


@dataclasses.dataclass(frozen=True)
class Setup:
    """A compiler with its runtime, and where ompbpf gets OpenMP's state from."""
    name: str
    compiler: str
    source: str
    record_options: tuple = ()

    def build(self, source, flags=(), **options):
        return build(source, self.compiler, flags, **options)

    def __str__(self):
        return self.name


CLANG_SHIM = Setup("clang-shim", "clang", "ompt")
CLANG = Setup("clang-stacks", "clang", "stacks", ("--no-shim",))
GCC = Setup("gcc", "gcc", "stacks")
CLANG19_SHIM = Setup("clang19-shim", "clang-19", "ompt")
CLANG19 = Setup("clang19-stacks", "clang-19", "stacks", ("--no-shim",))
GCC_LIBOMP_SHIM = Setup("gcc-libomp-shim", "gcc+libomp", "ompt")

SETUPS = (CLANG_SHIM, CLANG, GCC)
POLICIES = ("active", "passive")
