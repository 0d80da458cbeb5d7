"""ompbpf builds and records with a newer compiler, and on the next Debian."""
import os
import re

import pytest

from debian_root import DebianRoot
from harness import BUILD, ROOT, Recording, build, require_tool, run
from harness.paths import LLVM_19
from test_packages import assert_does_the_main_job, assert_ran_the_demo, make
from virtual_machine import Guest

pytestmark = pytest.mark.usefixtures("bpf")


@pytest.fixture(scope="module")
def built_by_clang_19():
    clang = require_tool("clang-19")
    make(ROOT, f"BUILD={BUILD}/clang-19", f"CC={clang}", f"CLANG={clang}",
         f"OMPT_INCLUDE=-idirafter {LLVM_19}/lib/clang/19/include")
    return BUILD / "clang-19/ompbpf"


def test_clang_19(built_by_clang_19):
    assert_does_the_main_job(built_by_clang_19)


def test_clang_19_on_the_oldest_kernel(built_by_clang_19):
    guest = Guest("every_program", {"ompbpf": built_by_clang_19, "naps": build("naps.c")})

    assert guest.recording("naps").folded().through("main", "nap").weights


def test_debian_13():
    root = DebianRoot("trixie", ["make"])
    source = root.path / "source"
    run(["git", "-c", f"safe.directory={ROOT}/.git", "clone", "--quiet", ROOT, source])
    lists = "".join(path.read_text() for path in (source / "deps").glob("*.txt"))
    packages = " ".join(re.findall(r"^[^#\s]+", lists, re.MULTILINE))

    demo = root.run(f"cd /source; make -j{os.cpu_count()} deps demo WERROR=1; make install")

    assert_ran_the_demo(source, demo.stdout)
    assert "FAIL" not in root.run("ompbpf doctor").stdout
    assert Recording(source / "ompbpf.data").complete_share >= 0.99
    root.run(f"apt-get --simulate --no-install-recommends install {packages}")
