"""Nothing of ompbpf's runs in the target behind its back."""
import re

import pytest

from harness import build, record


def test_a_program_that_lives_in_the_loader_is_undisturbed(setup):
    plugins = [build("tls_plugin.c", flags=["-shared", "-fPIC"], openmp=False, name=f"lib{n}.so")
               for n in range(4)]
    recording = record([setup.build("loader_stress.cpp"), 1, *plugins], setup, hz=9973)
    truth = recording.truth
    watcher = recording.row("threads", name="watcher")

    assert truth["rounds"] >= 10
    assert truth["caught"] == truth["rounds"] * len(plugins)
    assert (truth["signals"], truth["interrupted"], truth["failed children"]) == (0, 0, 0)
    assert recording.report["complete"]

    # This thread never met the OpenMP runtime.
    stacks = recording.folded("time", "--thread", watcher["tid"])
    assert not watcher["openmp"]
    assert stacks.share(re.compile("^watch_for_interruptions")) >= 0.99
    assert stacks.ending_in(re.compile(r"^\[(barrier|idle|taskwait)\]")).seconds == 0
    assert stacks.without("epoll_wait").seconds == pytest.approx(truth["watcher burn"], abs=0.04)
