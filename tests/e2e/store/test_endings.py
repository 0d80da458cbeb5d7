"""A profile says how its command ended, and what ended the recording."""
import platform
import signal

import pytest

from harness import check_schema, record


@pytest.mark.parametrize("script, status, ending", [
    ("exit 0", 0, {"status": 0, "signal": None}),
    ("exit 139", 139, {"status": 139, "signal": None}),
    ("kill -TERM $$", None, {"status": None, "signal": signal.SIGTERM}),
])
def test_the_commands_ending_is_stored(script, status, ending):
    run = record(["sh", "-c", f"sleep 0.05; {script}"], status=status)
    report = check_schema(run.report, "report")
    assert report["exit"] == report["processes"][0]["exit"] == ending
    assert (report["stopped_by"], report["architecture"]) == ("exit", platform.machine())


def test_a_command_that_outlives_the_recording_has_no_ending():
    report = record(["sleep", "0.6"], options=["-d", "0.05"]).report
    assert (report["complete"], report["stopped_by"], report["exit"]) == (True, "duration", None)
