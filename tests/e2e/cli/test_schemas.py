"""Every JSON output matches its schema in docs/schema/, and has no key that the schema lacks."""
import pytest

from harness import CLANG_SHIM, GCC, Recording, build, check_schema, ompbpf, record, scratch_folder


@pytest.fixture(scope="module")
def sparse():
    """Stripped, from stacks alone and with no exact counts, so that much is null."""
    return record([GCC.build("every_table.c", ["-s"])], GCC, env={"PMI_RANK": 0})


@pytest.fixture(scope="module")
def full():
    return record([CLANG_SHIM.build("every_table.c")], CLANG_SHIM, env={"PMI_RANK": 1},
                  options=["--locks", "-e", "page-faults"])


def check_outputs(recording):
    function = recording.report["functions"][0]["function"]
    check_schema(recording.json("report", "--callers", function, "--callees", function), "callers")
    return {output: check_schema(recording.json(output), output)
            for output in ("report", "locks", "annotate")}


def test_a_profile_with_something_in_every_list(full):
    outputs = check_outputs(full)
    for output, keys in [("report", ["regions", "locks", "findings", "event"]),
                         ("locks", ["locks", "condvars", "deadlocks"]),
                         ("annotate", ["lines", "instructions", "loops", "sharing"])]:
        assert [key for key in keys if not outputs[output][key]] == []


def test_a_profile_with_many_unknowns(sparse):
    assert check_outputs(sparse)["report"]["regions"][0]["line"] is None


def test_a_program_without_openmp():
    plain = record([build("two_loops.c", openmp=False), 0])
    assert check_outputs(plain)["report"]["efficiency"]["parallel"] is None


def test_merged_ranks_and_a_diff(sparse, full):
    merged = Recording(scratch_folder() / "merged.data")
    ompbpf("merge", "-o", merged.path, sparse.path, full.path)
    assert check_outputs(merged)["report"]["ranks"]
    changes = check_schema(full.json("diff", sparse.path), "diff")
    assert changes["locks"] and None in [row["was"] for row in changes["regions"]]


@pytest.mark.parametrize("change", [{"wall_s": "1"}, {"extra": 1}, {"samples": {}}])
def test_the_check_can_fail(sparse, change):
    jsonschema = pytest.importorskip("jsonschema")
    with pytest.raises((AssertionError, jsonschema.ValidationError)):
        check_schema(sparse.report | change, "report")
