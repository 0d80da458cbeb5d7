"""`ompbpf tune` combines the settings that help, and claims no gain that it has not confirmed."""
import json

import pytest

from harness import GCC, OMPBPF, ON_TWO_CPUS, check_schema, on_a_quiet_machine, run


def tune(*arguments, **options):
    return run([*ON_TWO_CPUS, OMPBPF, "tune", *arguments], **options)


def test_winners_are_combined_and_a_crash_is_not_one(bpf):
    result = on_a_quiet_machine(
        lambda _: tune("--json", "--", GCC.build("tunable.c"), policy="passive"), steal_only=True)
    tuning = check_schema(json.loads(result.stdout), "tune")
    [confirmed] = [trial for trial in tuning["trials"] if trial["confirming"]]
    [crashed] = [trial for trial in tuning["trials"] if trial["failed"]]

    assert tuning["best"]["OMP_SCHEDULE"] == "guided"
    assert tuning["best"]["OMP_WAIT_POLICY"] in (None, "active")
    assert confirmed["settings"] == tuning["best"] and confirmed["gain_s"] > confirmed["error_s"]
    assert (crashed["settings"], crashed["wall_s"]) == ({"OMP_NUM_THREADS": "1"}, None)
    assert {"OMP_WAIT_POLICY": "passive"} not in [trial["settings"] for trial in tuning["trials"]]


def test_the_line_to_paste_runs(bpf):
    text = on_a_quiet_machine(
        lambda _: tune("-r", 2, "--", GCC.build("tunable.c"), "two words", "-j{threads}"),
        steal_only=True).stdout
    line = text.partition("Run it like this\n")[2].splitlines()[0]

    assert "OMP_SCHEDULE=guided" in line and line.endswith("'two words' -j2")
    assert "At 95% confidence" in text
    run(["sh", "-c", line])


@pytest.mark.any_load
def test_a_program_without_openmp_has_nothing_to_try(bpf):
    text = tune("--", "sleep", 0.02).stdout

    assert "Nothing helps" in text and "No OpenMP region was seen" in text


@pytest.mark.any_load
def test_a_command_that_fails_is_not_tuned(bpf):
    assert "exited with status 3" in tune("--", "sh", "-c", "exit 3", status=1).stderr
