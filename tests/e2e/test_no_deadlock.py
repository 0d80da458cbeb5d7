"""Nothing of ompbpf's runs in the target behind its back."""
import re

import pytest

from harness import BUILD, build, record, run

AT_START_UP = {"__register_atfork", "dladdr1", "dlclose", "dlerror", "dlopen", "dlsym"}
FOR_THE_TABLE = {"close", "fcntl", "ftruncate", "getpid", "getrlimit", "madvise", "memfd_create",
                 "mmap", "munmap"}
AT_A_THREADS_FIRST_EVENT = {"__errno_location", "pthread_getcpuclockid", "pthread_self"}
PLAIN_IMPORTS = AT_START_UP | FOR_THE_TABLE | AT_A_THREADS_FIRST_EVENT
LOCKS_IMPORTS = PLAIN_IMPORTS | set()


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


@pytest.mark.parametrize("shim, allowed", [("libompbpf.so", PLAIN_IMPORTS),
                                           ("libompbpf-locks.so", LOCKS_IMPORTS)])
def test_a_shim_has_no_tls_and_few_imports(shim, allowed):
    segments = run(["readelf", "--wide", "--segments", BUILD / shim]).stdout
    dynamic = run(["readelf", "--wide", "--dynamic", BUILD / shim]).stdout
    symbols = run(["nm", "--dynamic", "--undefined-only", BUILD / shim]).stdout

    assert "LOAD" in segments and not re.search(r"^\s*TLS\b", segments, re.MULTILINE)
    assert re.findall(r"NEEDED.*\[(.*)\]", dynamic) == ["libc.so.6"]
    assert "NOW" in dynamic and "NODELETE" in dynamic
    assert set(re.findall(r" U (\w+)", symbols)) <= allowed
