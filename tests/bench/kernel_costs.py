"""What the kernel says that a running profiler has used: CPU time, memory and BPF run time."""
import contextlib
import ctypes
import json
import os
import shutil
from pathlib import Path

from harness import run

BPF_STATS_RUN_TIME = 0
BPF_PROG_TYPE_RAW_TRACEPOINT = 17
RETURN_ZERO = bytes.fromhex("b700000000000000 9500000000000000")


@contextlib.contextmanager
def _libbpf_descriptor(function, *arguments):
    fd = ctypes.CDLL("libbpf.so.1")[function](*arguments)
    if fd < 0:
        raise OSError(-fd, os.strerror(-fd), function)
    try:
        yield fd
    finally:
        os.close(fd)


def bpf_statistics():
    """Within this context the kernel times every BPF program, which slows them."""
    return _libbpf_descriptor("bpf_enable_stats", BPF_STATS_RUN_TIME)


@contextlib.contextmanager
def empty_switch_program():
    """Within this context every context switch runs a BPF program that only returns."""
    with _libbpf_descriptor("bpf_prog_load", BPF_PROG_TYPE_RAW_TRACEPOINT, b"empty",
                            b"Dual BSD/GPL", RETURN_ZERO, ctypes.c_size_t(2), None) as program:
        with _libbpf_descriptor("bpf_raw_tracepoint_open", b"sched_switch", program):
            yield


def _fields(path):
    pairs = (line.split(":", 1) for line in path.read_text().splitlines() if ":" in line)
    return {name: value.strip() for name, value in pairs}


def _descriptors(pid):
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            yield _fields(path)


def cpu_seconds(pid):
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def memory_bytes(pid):
    """Peak resident memory plus all BPF maps. Mapped pages of maps count twice."""
    peak = int(_fields(Path(f"/proc/{pid}/status"))["VmHWM"].split()[0]) * 1024
    maps = {each["map_id"]: int(each["memlock"]) for each in _descriptors(pid) if "map_id" in each}
    return peak + sum(maps.values())


def bpf_run_times(pid):
    """For each of the process's programs, by name: how often it ran, and for how many seconds."""
    programs = {each["prog_id"]: each for each in _descriptors(pid) if "run_cnt" in each}
    bpftool = shutil.which("bpftool") or "/usr/sbin/bpftool"
    return {json.loads(run([bpftool, "-j", "prog", "show", "id", number]).stdout)["name"]:
            (int(each["run_cnt"]), int(each["run_time_ns"]) / 1e9)
            for number, each in programs.items()}
