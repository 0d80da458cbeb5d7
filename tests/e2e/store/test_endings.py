"""A profile says how its command ended, and what ended the recording."""
import platform
import signal

import pytest

from harness import OMPBPF, Job, Recording, check_schema, record, scratch_folder, wait_until

pytestmark = pytest.mark.any_load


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


def test_each_child_has_its_own_ending():
    children = ["sh -c 'sleep 0.05; exit 3'", "sh -c 'sleep 0.05; kill -KILL $$'"]
    report = record(["sh", "-c", "; ".join([*children, "true"])]).report
    endings = [row["exit"] for row in report["processes"]
               if row["command"].startswith("sh -c sleep")]
    assert {"status": 3, "signal": None} in endings
    assert {"status": None, "signal": signal.SIGKILL} in endings
    assert report["exit"] == {"status": 0, "signal": None}


def test_an_attached_process_has_its_ending(bpf):
    path = scratch_folder() / "ompbpf.data"
    with Job(["sh", "-c", "read line; exit 5"]) as target, \
            Job([OMPBPF, "record", "-o", path, "-p", target.pid]) as recorder:
        wait_until(lambda: path.exists() and path.stat().st_size and
                   Recording(path).report["threads"])
        target.finish(5)
        report = Recording(path, recorder.finish()).report
    assert (report["exit"], report["processes"][0]["exit"]["status"]) == (None, 5)
