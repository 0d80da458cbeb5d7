"""`ompbpf merge` on real recordings, whose code was loaded at different addresses."""
import collections
import itertools
import shutil

import pytest

from harness import CLANG_SHIM, Recording, ompbpf, record, scratch_folder

pytestmark = pytest.mark.any_load


@pytest.fixture(scope="module")
def ranks():
    program = CLANG_SHIM.build("two_loops.c", ["-fPIE", "-pie"])
    return [record([program, rank + 1], CLANG_SHIM, env={"PMI_RANK": rank}) for rank in range(2)]


def merge(*inputs, **options):
    path = scratch_folder() / "merged.data"
    return Recording(path, ompbpf("merge", "-o", path, *inputs, **options))


def nanoseconds(*recordings):
    sums = collections.Counter()
    for report in (each.report for each in recordings):
        for row in report["threads"]:
            sums.update({(row["tid"], state): round(time * 1e9)
                         for state, time in row["states"].items()})
        for row in report["functions"]:
            sums.update({(row["function"], key): round(row[key] * 1e9)
                         for key in ("self_s", "total_s", "blame_s")})
        for row in report["regions"]:
            sums.update({(row["line"], "calls"): row["calls"]})
        sums.update(report["samples"])
    return sums


def test_every_total_is_kept_in_any_order(ranks):
    for order in itertools.permutations(ranks):
        merged = merge(*(rank.path for rank in order))
        assert nanoseconds(merged) == nanoseconds(*ranks)
        assert len(merged.report["regions"]) == 2
        assert merged.report["wall_s"] == max(rank.report["wall_s"] for rank in ranks)
        assert {row["rank"] for row in merged.report["processes"]} == {0, 1}


def test_a_merge_can_be_piped(ranks):
    path = scratch_folder() / "piped.data"
    path.write_bytes(ompbpf("merge", "-o", "-", *(rank.path for rank in ranks), text=False).stdout)
    assert nanoseconds(Recording(path)) == nanoseconds(*ranks)
    with path.open("rb") as stream:
        assert ompbpf("report", "-", stdin=stream).stdout == Recording(path).text("report")


def test_refusals_change_nothing(ranks):
    first, second = (rank.path for rank in ranks)
    copy = shutil.copy(first, scratch_folder())
    before = first.read_bytes()
    assert "given twice" in merge(first, second, first, status=1).stderr
    assert "same recording" in merge(first, copy, status=1).stderr
    assert "not an ompbpf profile" in merge(first, __file__, status=1).stderr
    assert "an input and the output" in ompbpf("merge", "-o", first, first, second, status=1).stderr
    assert "-o" in ompbpf("merge", first, second, status=2).stderr
    assert first.read_bytes() == before
