"""`doctor` says what is missing, and how to get it."""
import re

import pytest

from harness import OMPBPF, Job, build, ompbpf, run, without_btf

pytestmark = pytest.mark.any_load


def verdicts(result):
    """The verdict and the whole text for each topic."""
    entries = re.findall(r"^(ok|note|FAIL) +(\S+) +(.*(?:\n .*)*)", result.stdout, re.MULTILINE)
    return {topic: (verdict, " ".join(text.split())) for verdict, topic, text in entries}


def test_a_machine_that_can_record(bpf):
    found = verdicts(ompbpf("doctor"))

    for topic in ("privilege", "kernel", "BTF", "rate", "BPF", "shim"):
        assert found[topic][0] == "ok"


def test_without_privilege_the_perf_sampler_is_tried(user):
    found = verdicts(user.run([user.ompbpf, "doctor"], status=None))

    assert found["privilege"][0] == "note" and "sudo" in found["privilege"][1]
    assert found["shim"][0] == "ok"
    assert "BPF" not in found
    assert found["events"][0] == found.get("perf", ["FAIL"])[0]


def test_without_btf(bpf):
    found = verdicts(run(without_btf(OMPBPF, "doctor")))

    assert found["BTF"][0] == "note" and "CONFIG_DEBUG_INFO_BTF" in found["BTF"][1]
    assert found["perf"][0] == "ok"


def examine(command):
    with Job(command) as job:
        job.wait_for("ready")
        return verdicts(ompbpf("doctor", "-p", job.pid))


@pytest.mark.parametrize("compiler, starter, verdict, phrase", [
    ("clang", [OMPBPF, "run"], "ok", "libomp, with the shim"),
    ("clang", [], "note", "ompbpf run"),
    ("gcc", [], "ok", "libgomp"),
], ids=["shim", "no-shim", "gcc"])
def test_a_process(bpf, compiler, starter, verdict, phrase):
    found = examine([*starter, build("steady_job.c", compiler)])

    assert found["OpenMP"][0] == verdict and phrase in found["OpenMP"][1]
    assert found["symbols"] == ("ok", "steady_job has source lines")
    assert found["stacks"][0] == "ok"


def test_a_stripped_process(bpf):
    verdict, text = examine([build("steady_job.c", flags=["-s"])])["symbols"]

    assert verdict == "note" and "build it with -g" in text


def test_a_process_that_is_gone():
    with Job(["true"]) as job:
        job.finish()

    assert "no such process" in verdicts(ompbpf("doctor", "-p", job.pid, status=1))["process"][1]
