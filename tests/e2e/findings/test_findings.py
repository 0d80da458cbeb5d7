"""A fault is the top finding, and fixing it gains what the report said it would."""
import pytest
from harness import (GCC, ON_TWO_CPUS, Job, on_a_quiet_machine, parse_truth, record_shares,
                     record_unstolen, run)


def real_gain(recording, program, fault, policy):
    """Noise only ever adds time, so the fixed program's fastest round is the truest."""
    fixed = on_a_quiet_machine(
        lambda env: parse_truth(run([program, fault, "fixed"], policy=policy, env=env).stdout))
    return recording.truth["wall"] - recording.truth["rounds"] * fixed["fastest"]


@pytest.mark.parametrize("fault, kind, function", [
    ("serial", "serial", "prepare"),
    ("imbalance", "imbalance", "imbalance"),
    ("granularity", "granularity", "granularity"),
    ("tiny_regions", "granularity", "tiny_regions"),
    ("kernel", "kernel", "kernel"),
    ("blocked", "blocked", "truth_sleep"),
    ("oversubscription", "oversubscription", "oversubscription"),
], ids=["serial", "imbalance", "chunks", "tiny_regions", "kernel", "blocked", "one_cpu"])
def test_fixing_the_top_finding_gains_what_it_predicted(setup, policy, fault, kind, function):
    program = setup.build("faults.c")
    make_recording = record_unstolen if fault == "oversubscription" else record_shares
    recording = make_recording([program, fault], setup, policy=policy, hz=2999)
    top = recording.report["findings"][0]
    assert (top["kind"], top["function"]) == (kind, function)
    assert top["seconds"] == pytest.approx(real_gain(recording, program, fault, policy), rel=0.2)
    assert 0 < top["error_s"] < 0.2 * top["seconds"]


def test_a_healthy_program_gets_none(setup, policy):
    recording = record_shares([setup.build("faults.c"), "healthy"], setup, policy=policy)
    assert recording.report["findings"] == []


def test_nor_does_it_with_a_busy_neighbour(setup, policy):
    program = setup.build("faults.c")
    with Job([*ON_TWO_CPUS, "sh", "-c", "while :; do :; done"]):
        recording = record_unstolen([*ON_TWO_CPUS, program, "healthy"], setup, policy=policy)
    assert recording.report["findings"] == []
    assert any("had no CPU" in note for note in recording.report["notes"])


def test_too_many_threads_are_oversubscription(setup, policy):
    command = [*ON_TWO_CPUS, setup.build("faults.c"), "healthy"]
    findings = record_unstolen(command, setup, policy=policy, threads=8).report["findings"]
    assert [finding["kind"] for finding in findings] == ["oversubscription"]
    assert "8 threads take turns on 2 CPUs" in findings[0]["text"]


def test_a_shell_around_the_program_changes_nothing():
    recording = record_shares(["sh", "-c", f"sleep 0.2; {GCC.build('faults.c')} serial; true"])
    report = recording.report
    assert [finding["kind"] for finding in report["findings"]] == ["serial"]
    assert report["serial_s"] == pytest.approx(recording.truth["wall"], rel=0.15)
    assert report["efficiency"]["serialization"] == pytest.approx(0.6, abs=0.06)
