"""Shared cache lines and costly thread-local variables."""
import re

import pytest

from harness import CLANG_SHIM, GCC, build, line_of, record_shares, record_unstolen

SECONDS = 0.4


def count(mode, setup=GCC):
    """A line is contended only while the threads run at once, so each gets a CPU of its own."""
    return record_shares([setup.build("counters.c"), mode, SECONDS], setup,
                         env={"OMP_PROC_BIND": "true"})


def findings(recording, kind):
    return [finding for finding in recording.report["findings"] if finding["kind"] == kind]


def address_of(recording, name):
    return int(re.search(rf"^{name} (0x\w+)", recording.stdout, re.MULTILINE).group(1), 16)


@pytest.mark.parametrize("setup", [GCC, CLANG_SHIM], ids=str)
@pytest.mark.parametrize("mode, marker", [("plain", "global increment"),
                                          ("atomic", "atomic increment")])
def test_one_global_is_true_sharing(setup, mode, marker):
    recording = count(mode, setup)
    [line] = recording.json("annotate")["sharing"]
    [finding] = findings(recording, "sharing")

    assert (line["name"], line["kind"], line["threads"]) == ("counter", "true", 2)
    assert int(line["address"], 16) == address_of(recording, "counter")
    assert line["line"] == finding["line"] == line_of("counters.c", marker)
    assert 0.2 < line["seconds"] / recording.report["states"]["work"] <= 1
    assert finding["bound"] == "at_most"
    assert finding["seconds"] + recording.loss("unexplained") >= 0.95 * line["seconds"] / 2
    assert "True sharing" in finding["text"] and "`counter`" in finding["text"]


@pytest.mark.parametrize("setup", [GCC, CLANG_SHIM], ids=str)
def test_neighbouring_elements_are_false_sharing(setup):
    recording = count("neighbours", setup)
    [line] = recording.json("annotate")["sharing"]
    [finding] = findings(recording, "sharing")
    users = {(access["name"], access["offset"], *access["tids"]) for access in line["accesses"]}
    tids = sorted(thread["tid"] for thread in recording.report["threads"])

    assert (line["name"], line["kind"], line["threads"]) == ("neighbours", "false", 2)
    assert users == {("neighbours[0]", 0, tids[0]), ("neighbours[1]", 8, tids[1])}
    assert "False sharing" in finding["text"]
    assert "False sharing of neighbours" in recording.text("annotate")


def test_heap_data_is_known_by_its_place():
    recording = count("heap")
    [line] = recording.json("annotate")["sharing"]

    assert (line["name"], line["kind"], line["function"]) == (None, "false", "count_atomically")
    assert int(line["address"], 16) == address_of(recording, "heap")


def test_a_reader_beside_a_writer_is_false_sharing():
    [line] = count("reader").json("annotate")["sharing"]

    assert (line["name"], line["kind"]) == ("progress", "false")
    assert {(access["name"], access["writes"]) for access in line["accesses"]} == {
        ("progress.limit", False), ("progress.done", True)}


@pytest.mark.parametrize("mode", ["thread-local", "padded", "read-only"])
def test_private_or_constant_data_is_no_sharing(mode):
    recording = count(mode)

    assert recording.json("annotate")["sharing"] == []
    assert findings(recording, "sharing") == findings(recording, "tls") == []


def test_spinning_in_the_runtime_is_no_sharing(setup):
    recording = record_unstolen(
        [setup.build("two_callers.c"), 30e-6, SECONDS], setup, policy="active")

    assert recording.json("annotate")["sharing"] == []


@pytest.mark.parametrize("mode, shared", [("atomic", ["counter"]), ("thread-local", [])])
def test_128_pthreads_without_openmp(mode, shared):
    recording = record_unstolen([build("counters.c", openmp=False), mode, 1, 128])
    lines = recording.json("annotate")["sharing"]

    assert [line["name"] for line in lines] == shared
    assert all(line["kind"] == "true" and line["threads"] > 16 for line in lines)
    assert len(findings(recording, "sharing")) == len(shared)


def use_tls(*flags):
    library = build("tls_library.c", flags=["-shared", "-fPIC", *flags], openmp=False)
    return record_unstolen([build("tls_user.c"), library, SECONDS])


@pytest.mark.parametrize("dialect, lookup, words", [
    ("gnu", "__tls_get_addr", "__tls_get_addr"),
    ("gnu2", "_dl_tlsdesc|ld-linux", "a TLS descriptor"),
])
def test_tls_lookups_are_charged_to_their_caller(dialect, lookup, words):
    recording = use_tls(f"-mtls-dialect={dialect}")
    [finding] = findings(recording, "tls")
    in_lookup = recording.folded("work").through("count_call", re.compile(lookup)).seconds

    assert (finding["function"], finding["line"]) == ("count_call",
                                                      line_of("tls_library.c", "the access"))
    assert finding["seconds"] == pytest.approx(in_lookup / 2, rel=0.1)
    assert words in finding["text"] and "-ftls-model=initial-exec" in finding["text"]


def test_the_cure_removes_the_tls_finding():
    assert findings(use_tls("-ftls-model=initial-exec"), "tls") == []
