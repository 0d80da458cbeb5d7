"""A list means the same however it is typed, and no entry of it is ignored."""
import pytest

from harness import ROOT, Recording, build, ompbpf, record

pytestmark = pytest.mark.any_load

KEPT = Recording(ROOT / "tests" / "data" / "format-1.data")


def threads(*options):
    return sorted(thread["tid"] for thread in KEPT.json("report", *options)["threads"])


@pytest.mark.parametrize("text", ["0,1", "0, 1", " 0 1 ", "0;1", "0\r\n1\r\n", "0\t1", "1,0,",
                                  "0-1", "0 - 1", "0..1", "[0, 1]", "{0,1}", "00,,1,1", "0, 15299"])
def test_every_spelling_selects_both_threads(text):
    assert threads("--thread", text) == [15289, 15299]


def test_a_repeated_option_adds_to_its_list():
    assert threads("--thread", "0", "--thread", "1") == [15289, 15299]
    assert threads("--pid", " 15289, ", "--thread", "every_table ; 0") == threads()


@pytest.mark.parametrize("option, text, status, message", [
    ("--thread", "0,7", 1, "no thread matches 7"),
    ("--thread", "0,4-7", 1, "no thread matches 4-7"),
    ("--thread", "0,1-0", 1, "no thread matches '1-0'"),
    ("--thread", "0, my worker", 1, "no thread matches 'my worker'"),
    ("--thread", "0|1", 1, "no thread matches '0|1'"),
    ("--thread", " , ", 2, "empty list"),
    ("--pid", "15289 5", 1, "no process has the pid 5"),
    ("--pid", "15289,99999999999", 2, "not '99999999999'"),
    ("--rank", "0,-1", 2, "not '-1'"),
])
def test_an_entry_that_matches_nothing_is_named(option, text, status, message):
    assert message in ompbpf("report", option, text, KEPT.path, status=status).stderr


def test_a_profile_without_thread_numbers_says_so():
    of_libgomp = record([build("exit_status.c")]).path

    assert "give thread ids" in ompbpf("report", "--thread", "0, 1", of_libgomp, status=1).stderr
    assert "give thread ids" not in ompbpf("report", "--thread", "7", KEPT.path, status=1).stderr
