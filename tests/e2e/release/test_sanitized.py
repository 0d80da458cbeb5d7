"""Whole recordings through every reader. `make test-sanitized` runs this under ASan and UBSan."""
import pytest

from harness import OMPBPF, Job, attach, build, ompbpf, record, run, scratch_folder

READERS = [["report"], ["report", "--json"], ["locks"], ["annotate"], ["flamegraph"],
           *(["export", "-f", name] for name in ("folded", "pprof", "speedscope", "trace", "html"))]


def test_this_build_is_sanitized():
    imports = run(["nm", "--dynamic", "--undefined-only", OMPBPF]).stdout

    assert "__asan_report_load" in imports and "__ubsan_handle_" in imports


@pytest.mark.parametrize("sampler", ["bpf", "perf"])
def test_a_recording_and_every_reader(setup, sampler):
    recordings = [record([setup.build("naps.c"), 1], setup, policy=policy, hz=499,
                         options=["--sampler", sampler]) for policy in ("active", "passive")]
    paths = [recording.path for recording in recordings]
    merged = scratch_folder() / "merged.data"

    assert recordings[0].row("regions", function="work")["wall_s"] == \
        pytest.approx(recordings[0].truth["work"], rel=0.15)
    assert "work" in ompbpf("diff", *paths).stdout
    ompbpf("merge", "-o", merged, *paths)
    for reader in READERS:
        assert ompbpf(*reader, merged, text=False).stdout


def test_code_that_comes_and_goes_with_locks_and_an_event():
    plugin = build("tls_plugin.c", flags=["-shared", "-fPIC"], openmp=False, name="libtls.so")
    recording = record([build("loader_stress.cpp"), 1, plugin, plugin], hz=499,
                       options=["--locks", "-e", "page-faults"])

    assert "use_plugin" in recording.text("export", "-f", "folded")
    assert recording.json("locks")["schema"] == 1


def test_attach_top_and_doctor():
    with Job([OMPBPF, "run", "--", build("steady_job.c", "clang")]) as job:
        job.wait_for("ready")
        assert attach(job.pid, 0.5, hz=499).row("regions", function="checksum")["wall_s"] > 0.4
        assert "checksum" in ompbpf("top", "-b", "-n", 2, "-d", 0.3, "-p", job.pid).stdout
        assert "libomp" in ompbpf("doctor", "-p", job.pid).stdout
