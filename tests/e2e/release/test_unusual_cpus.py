"""CPUs that come and go, that stop their scheduler tick, or that outnumber a cpu_set_t."""
import contextlib
import re
import sqlite3

import pytest

from harness import build
from virtual_machine import Guest


@pytest.fixture(scope="module")
def hotplugged():
    plugins = {f"lib{name}.so": build("turn_plugin.c", flags=["-shared", "-fPIC", f"-DNAME={name}"],
                                      name=f"lib{name}.so") for name in ("alpha", "omega")}
    return Guest("hotplug", plugins | {"turn_host": build("turn_host.c")})


@pytest.mark.parametrize("time", ["first", "again"])
def test_a_cpu_that_comes_online_is_sampled(hotplugged, time):
    recording = hotplugged.recording(time)
    on_cpu = recording.folded("cpu").through("take_turn")
    first = recording.truth["first"] / (recording.truth["first"] + recording.truth["second"])

    assert on_cpu.seconds == pytest.approx(2, rel=0.25)
    # The plugins share an address, so only that CPU's mapping events tell them apart.
    assert on_cpu.share("alpha") == pytest.approx(first, abs=0.1)
    assert on_cpu.share("omega") == pytest.approx(1 - first, abs=0.1)
    # One fault in 31 is sampled, and only both callers together are sure to have that many.
    assert recording.folded("event").through(re.compile("^call_(first|second)$")).weights


def test_a_tickless_cpu_ticks_while_it_is_sampled():
    """Else the kernel throttles the timer. Emulation misses too many ticks to count those."""
    guest = Guest("tickless", {"two_callers": build("two_callers.c")}, "nohz_full=1")

    assert re.findall(r"tick_stopped *: (\d)", guest.result("recorded").stdout) == ["0"] * 5
    assert re.search(r"tick_stopped *: 1", guest.result("afterwards").stdout)


def test_affinity_is_read_on_a_machine_with_room_for_1100_cpus():
    guest = Guest("room_for_many_cpus", {"two_callers": build("two_callers.c")},
                  "possible_cpus=1100", cpus=3)

    with contextlib.closing(sqlite3.connect(guest.recording("bound").path)) as profile:
        last, = profile.execute("SELECT cpu_count FROM processes ORDER BY id DESC").fetchone()
    assert last == 2
