"""CPU quotas under both versions of cgroups, on a machine with SMT and two NUMA nodes."""
import pytest

from harness import build, check_schema, require_tool
from harness.topology import topology_of
from virtual_machine import Guest

TWO_NODES = [word for node in (0, 1) for word in (
    "-object", f"memory-backend-ram,id=m{node},size=1280M",
    "-numa", f"node,nodeid={node},memdev=m{node},cpus={2 * node}-{2 * node + 1}")]
# The emulated AMD processor would not tell the guest of its siblings.
INTEL = ["-cpu", "max,vendor=GenuineIntel"]


@pytest.fixture(scope="module", params=[1, 2])
def guest(request):
    return Guest(f"conditions_with_cgroup_{request.param}",
                 {"placed": build("placed.c"), "lscpu": require_tool("lscpu")},
                 cpus="4,sockets=2,cores=1,threads=2", hardware=TWO_NODES + INTEL)


def throttled_s(stat):
    numbers = {key: int(value) for key, value in map(str.split, stat.splitlines())}
    return numbers.get("throttled_time", 0) / 1e9 + numbers.get("throttled_usec", 0) / 1e6


def test_the_tightest_quota_and_its_throttling_during_the_recording(guest):
    recording = guest.recording("limited")
    cgroup = check_schema(recording.report, "report")["processes"][-1]["cgroup"]
    before, after = (throttled_s(guest.read(name)) for name in ("before", "after"))

    assert cgroup["quota_cpus"] == 0.5
    assert before > 0.1 * after
    assert cgroup["throttled_s"] == pytest.approx(after - before, rel=0.05)
    assert any("CPU quota of 0.5" in note for note in recording.report["notes"])


def test_diff_names_the_quota(guest):
    free = guest.recording("free")
    changes = {row["kind"]: (row["old"], row["new"])
               for row in guest.recording("limited").json("diff", free.path)["conditions"]}

    assert free.report["processes"][0]["cgroup"]["quota_cpus"] is None
    assert changes["quota"] == ("none", "0.5 CPUs")
    assert changes["throttled"] == (0, pytest.approx(1, abs=0.2))


def test_siblings_and_nodes_are_as_lscpu_says(guest):
    recording = guest.recording("free")
    host, = recording.report["hosts"]

    assert host.items() >= topology_of(guest.result("lscpu").stdout).items()
    assert host["cores"] == host["numa_nodes"] == [[0, 1], [2, 3]]
    assert "4 CPUs on 2 cores in 2 NUMA nodes" in recording.text("report")
