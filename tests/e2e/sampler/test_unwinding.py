"""Stacks reach their roots without frame pointers, in awkward frames and in stripped programs."""
import random
import re

import pytest

from harness import build, record, record_shares, require_tool, scratch_folder

REGION = re.compile(r"\[parallel ")
COMPILERS = ["gcc", "clang"]


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("shape, flags", [("huge", []), ("realigned", ["-O3", "-mavx2"])],
                         ids=["100KB", "avx2"])
def test_awkward_frames_are_unwound(compiler, shape, flags):
    recording = record([build("hard_frames.c", compiler, flags), shape, 0.4], hz=4999)
    inside = recording.folded("work").through(re.compile("^(leaf|realigned_step)$"))

    assert recording.complete_share >= 0.995
    assert inside.seconds > 0.5 * recording.folded("work").seconds
    assert inside.share("main", REGION, shape) >= 0.995, inside


@pytest.mark.only_bpf("a frame that is larger than its copy is tested above")
def test_new_pages_under_a_frame_that_is_larger_than_the_copy_are_whole():
    recording = record_shares([build("hard_frames.c"), "scattered", 0.05])
    pages = recording.folded("work").through(re.compile("^(first|second|third|fourth)_page$"))

    assert pages.seconds > 0.1
    assert pages.share("main", REGION, "scattered") == 1, pages


@pytest.mark.only_bpf("the top of such a frame lies beyond its copy")
def test_assembly_without_tables_is_unwound_among_stale_frames():
    kernel = record([build("hard_frames.c"), "aligned by hand", 0.3]).folded("work").through(
        "aligned_by_hand")

    assert kernel.share("main", REGION, "among_stale_frames", "aligned_by_hand") >= 0.99, kernel
    assert kernel.share("descend") == 0


def test_hundreds_of_frames_are_whole():
    depth = 480  # with the program's other frames and the runtime's, just under the limit
    recording = record([build("hard_frames.c"), depth, 0.3])
    leaves = recording.folded("work").through("leaf")

    assert recording.complete_share >= 0.995
    assert {stack.count("descend") for stack in leaves.weights} == {depth}
    assert leaves.share("main", REGION, "descend") >= 0.995


def test_deeper_stacks_are_marked_as_cut():
    recording = record_shares([build("hard_frames.c"), 5000, 0.3], env={"OMP_PROC_BIND": "true"})

    assert recording.complete_share < 0.5
    assert recording.folded("work").through("leaf").share("[truncated]", "descend", "leaf") == 1


def par2():
    data = scratch_folder() / "random.bin"
    data.write_bytes(random.Random(1).randbytes(64 << 20))
    return ["par2", "create", "-q", "-t2", "-r10", data]


def graphicsmagick():
    return "gm convert -size 2500x2500 xc:gray +noise Uniform -gaussian 0x2 null:".split()


def primecount():
    return "primecount 1e16 -t 2".split()


@pytest.mark.parametrize("make_command", [graphicsmagick, primecount, par2])
def test_debians_stripped_programs_have_whole_stacks_and_regions(make_command):
    command = make_command()
    require_tool(command[0])
    recording = record(command, hz=997)
    worker = next(row for row in recording.report["threads"] if row["tid"] != row["pid"])
    work = recording.folded("work", "--thread", worker["tid"])

    assert recording.complete_share >= 0.995
    assert recording.report["processes"][0]["runtime"] == "libgomp"
    assert work.share("__libc_start_main", REGION) >= 0.98, work
    assert sum(row["wall_s"] for row in recording.report["regions"]) >= 0.95 * work.seconds


def test_a_signal_on_the_way_out_of_a_system_call_keeps_the_frame_that_made_the_call():
    stacks = record([build("own_signals.c", openmp=False)], hz=9999).folded()
    trampoline = re.compile(r"^libc\.so|restore_rt|\[signal\]")

    assert stacks.through("signal_self", "kill", "[signal]").seconds > 0
    assert stacks.through("signal_self", trampoline).without("kill").seconds == 0, stacks


def test_a_coroutines_stack_inside_a_frame_hides_no_callers():
    stacks = record([build("inner_stack.c")]).folded()

    assert stacks.through("in_coroutine").seconds > 0.05
    assert stacks.through("below_coroutine").share("host", "below_coroutine") >= 0.99
