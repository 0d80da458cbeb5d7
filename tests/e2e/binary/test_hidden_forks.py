"""Regions keep their names and counts when the optimizer merges forks or makes tail calls."""
import functools

import pytest
from harness import CLANG_SHIM, SETUPS, line_of, record_unstolen

SOURCE = "hidden_forks.c"
ROUNDS = 40
every_setup = pytest.mark.parametrize("setup", SETUPS, ids=str)


@functools.cache
def recording_of(setup):
    return record_unstolen([setup.build(SOURCE)], setup)


@every_setup
def test_a_merged_fork_call_is_no_region_of_its_own(setup):
    recording = recording_of(setup)
    taken = recording.row("regions", line=line_of(SOURCE, "/* taken */"))
    others = [row for row in recording.report["regions"]
              if row["function"] == "either" and row is not taken]

    assert taken["function"] == "either"
    assert not others


@every_setup
def test_a_serialized_body_that_is_a_tail_call_is_still_its_region(setup):
    region = f"serialized [parallel {SOURCE}:{line_of(SOURCE, '/* serialized */')}]"

    assert recording_of(setup).folded().through("kernel").share(region, "kernel") >= 0.99


def test_a_nested_fork_that_is_a_tail_call_is_counted():
    row = recording_of(CLANG_SHIM).row("regions", line=line_of(SOURCE, "/* inner */"))

    assert row["calls"] == 2 * ROUNDS
