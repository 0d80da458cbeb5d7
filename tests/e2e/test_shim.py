"""The shims on their own, in real runtimes: no profiler runs here."""
import itertools

import pytest

from harness import BUILD, ROOT, build, run

PLAIN = BUILD / "libompbpf.so"
AS_TOOL = {"OMP_TOOL_LIBRARIES": PLAIN}

SCENARIOS = ["regions", "nesting", "tasks", "locks", "forking", "pausing"]
CLANG_SCENARIOS = ["teams", "helpers"]


@pytest.mark.parametrize("compiler, scenario", [
    *itertools.product(["clang", "clang-19"], SCENARIOS + CLANG_SCENARIOS),
    *itertools.product(["gcc+libomp"], SCENARIOS)])
def test_the_table_follows_the_runtime(compiler, scenario):
    program = build("shim_states.c", compiler, [f"-I{ROOT}"])
    assert run([program, scenario], env=AS_TOOL).stdout == "ok\n"
