"""Code that is soon gone, or hard to unwind, gives a right stack or a marked partial one."""
import os
import re
import shutil

import pytest

from harness import GCC, build, lopsided, record, run, scratch_folder, source_path
from harness.lopsided import HZ


def test_a_50_ms_process_has_whole_stacks(setup):
    recording = record([setup.build("lopsided.c"), 0.045], setup, hz=HZ)

    lopsided.check(recording, "main")
    recording.row("processes", source=setup.source)


def test_a_process_that_has_gone_before_the_collector_looks():
    script = lopsided.behind_the_collectors_back('"$@"')
    recording = record([*script, GCC.build("lopsided.c"), 0.01])

    lopsided.check(recording, "main", pid=recording.row("processes", runtime="libgomp")["pid"])


def test_early_stacks_outlast_a_long_stop_of_the_collector():
    script = '"$0" 0.01; sleep 0.02; kill -STOP $PPID; sleep 3.1; kill -CONT $PPID; sleep 0.01'
    recording = record(["sh", "-c", script, GCC.build("lopsided.c")], hz=HZ)

    lopsided.check(recording, "main", pid=recording.row("processes", runtime="libgomp")["pid"])


def test_many_short_processes(setup):
    program = setup.build("lopsided.c")
    recording = record(["sh", "-c", f"for i in $(seq 20); do {program} 0; done"], setup, hz=HZ)
    rows = [row for row in recording.report["processes"] if row["runtime"]]

    assert len(rows) == 20
    assert recording.folded().through("main", lopsided.region_frame(), "heavy").seconds == \
        pytest.approx(recording.truth["heavy"], rel=0.05)


def turn_plugins(setup):
    return [setup.build("turn_plugin.c", ["-shared", "-fPIC", f"-DNAME={name}", frame],
                        name=f"lib{name}.so")
            for name, frame in [("alpha", "-DFRAME_BYTES=1000"), ("omega", "-DFRAME_BYTES=2000")]]


def check_turns(recording):
    truth, stacks = recording.truth, recording.folded()
    alpha, omega = re.compile("^alpha"), re.compile("^omega")

    assert truth["same address"] >= truth["turns"] - 2
    for caller, name, other in [("first", alpha, omega), ("second", omega, alpha)]:
        in_region = stacks.through("main", f"call_{caller}", "take_turn", name, name)
        at_work = in_region.without(re.compile(r"^\[(barrier|runtime|idle)\]"))
        assert at_work.seconds == pytest.approx(truth[caller], rel=0.1), stacks
        assert not stacks.through(f"call_{caller}", other).weights
    assert recording.complete_share >= 0.99, stacks
    for row in recording.report["regions"]:
        assert row["function"] == "main" or row["calls"] in (None, truth["turns"] / 2)


@pytest.mark.parametrize("turn", [700000, 15000000], ids=["1ms", "20ms"])
def test_two_plugins_at_one_address_are_told_apart(setup, turn):
    check_turns(record([setup.build("turn_host.c"), *turn_plugins(setup), turn, 0.2], setup, hz=HZ,
                       policy="active"))


def test_two_plugins_written_over_each_other_are_told_apart():
    check_turns(record([GCC.build("turn_host.c"), *turn_plugins(GCC), 20000000, 0.2,
                        scratch_folder() / "plugin.so"], hz=HZ, policy="active"))


def test_a_swapped_plugin_cuts_stacks_only_until_the_collector_hears_of_it():
    recording = record([GCC.build("turn_host.c"), *turn_plugins(GCC), 15000000, 0.15], hz=HZ,
                       policy="active", env={"FIRST_SWAP_UNHEARD": 1})
    truth, stacks = recording.truth, recording.folded()
    cut, alpha, omega = stacks.through("[truncated]"), re.compile("^alpha"), re.compile("^omega")
    at_work = stacks.without(re.compile(r"^\[(barrier|runtime|idle)\]"))

    assert at_work.through(omega).seconds == pytest.approx(truth["second"], rel=0.1), stacks
    assert 0 < cut.through(omega).seconds <= 2 * truth["unheard"] + 4 / HZ, stacks
    assert not stacks.through("call_second", alpha).weights
    assert not stacks.through("call_first", omega).weights
    # A cut stack is hung under the region that its thread was last seen in, above the mark.
    assert not stacks.through(alpha, omega).without("[truncated]", omega).weights


@pytest.mark.parametrize("script", [
    "$0 0.15 & sleep 0.05; rm $0; wait",
    "$0 0.15 & sleep 0.05; cp $1 $0.new; mv $0.new $0; wait",
    "$0 0.15; cp $1 $0",
    "exec 3<$0; rm $0; /proc/self/fd/3 0.15",
], ids=["deleted", "replaced", "overwritten-afterwards", "deleted-before"])
def test_a_binary_keeps_its_own_symbols(script):
    program = shutil.copy(GCC.build("lopsided.c"), scratch_folder())
    recording = record(["sh", "-c", script, program, GCC.build("two_callers.c")], hz=HZ)

    lopsided.check(recording, "main")


def test_an_old_binary_that_is_overwritten_gets_no_other_names():
    program = shutil.copy(GCC.build("lopsided.c"), scratch_folder())
    os.utime(program, (0, 0))
    recording = record(["sh", "-c", "$0 0.05; cp $1 $0", program,
                        GCC.build("two_callers.c")])

    assert f"{program} was overwritten" in recording.stderr
    assert not {"often", "seldom"} & recording.folded().frames


def record_odd(which, flags=(), seconds=0.15):
    return record([build("odd_code.c", flags=flags, openmp=False), which, seconds], hz=HZ)


@pytest.mark.parametrize("which", ["signal", "signal-stack"])
def test_stacks_go_through_signal_frames(which):
    recording = record_odd(which)
    handled = recording.folded().through("main", "interrupted", "[signal]", "handler")
    # The start of a handler's first run on an alternate stack is the next test's subject.
    later = recording.folded("time", "--time", "0.05:" if which == "signal-stack" else "0:")

    assert handled.seconds == pytest.approx(recording.truth["handler"], rel=0.1)
    assert later.through("handler").share("main", "interrupted", "[signal]") == 1, later
    assert later.share("[truncated]") <= 0.01, later


def test_a_handler_on_an_alternate_stack_is_cut_until_the_collector_hears_of_it():
    recording = record_odd("signal-stack-unheard", seconds=0.04)
    stacks = recording.folded()
    handled = stacks.through("handler")

    assert handled.seconds == pytest.approx(recording.truth["handler"], rel=0.1)
    assert {stack[:4] for stack in handled.weights} == \
        {("[truncated]", "interrupted", "[signal]", "handler")}
    assert stacks.ending_in("interrupted").share("main", "interrupted") == 1, stacks


def test_a_handler_on_an_idle_worker_is_in_no_region(setup):
    recording = record([setup.build("idle_signal.c")], setup, hz=HZ)
    handled = recording.folded().through("[signal]", "handler")

    assert handled.seconds == pytest.approx(recording.truth["handler"], rel=0.1)
    assert handled.share(re.compile(r"\[parallel")) == 0


def test_stacks_go_through_the_vdso():
    recording = record_odd("vdso")

    # libc's function calls the vdso's, of the same name.
    assert recording.folded().share("main", "read_the_clock", "clock_gettime",
                                    re.compile("clock_gettime|vdso")) >= 0.5
    assert recording.complete_share >= 0.995


@pytest.mark.parametrize("flags", [[], ["-fcf-protection", "-Wl,-z,ibtplt"]], ids=str)
def test_stacks_go_through_the_plt(flags):
    recording = record_odd("plt", ["-fno-builtin", *flags])
    in_stub = recording.folded().ending_in("labs@plt")

    assert in_stub.share("main", "call_through_plt", "labs@plt") == 1
    assert recording.complete_share >= 0.995


def test_generated_code_keeps_its_callers():
    recording = record_odd("jit")
    truth, stacks = recording.truth, recording.folded()
    generated = stacks.through("[unknown]")

    assert {stack[stack.index("main"):stack.index("[unknown]")] for stack in generated.weights} == \
        {("main", "run_generated_code")}
    assert generated.seconds == pytest.approx(truth["all"], rel=0.05)
    assert generated.through("called_back").seconds == pytest.approx(truth["callback"], rel=0.1)
    assert recording.complete_share >= 0.995


def test_swapcontext_gives_no_wrong_stack():
    stacks = record_odd("context").folded()
    switching = stacks.where(lambda stack: any("swapcontext" in frame for frame in stack))

    def callers(stack):
        return stack[:next(i for i, frame in enumerate(stack) if "swapcontext" in frame)]

    assert stacks.share("in_coroutine") == pytest.approx(stacks.share("switch_contexts"), abs=0.15)
    assert {stack[:2] for stack in stacks.through("in_coroutine").weights} == \
        {("[truncated]", "in_coroutine")}
    for stack in switching.weights:
        assert callers(stack)[-2:] in [("main", "switch_contexts"), ("[truncated]", "in_coroutine"),
                                       ("[truncated]",)], stack


def test_a_32_bit_process_is_counted_and_explained():
    program = scratch_folder() / "bare"
    run(["gcc", "-O2", "-m32", "-nostdlib", "-static", "-Wl,-e,start", "-o", program,
         source_path("bare_32_bit.c")])
    recording = record([program])

    assert "32-bit" in recording.stderr and "32-bit" in recording.text("report")
    assert recording.folded().share("[truncated]") >= 0.95
    assert recording.thread_seconds == pytest.approx(recording.report["wall_s"], rel=0.1)
