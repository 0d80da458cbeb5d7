"""Each way of getting ompbpf does the main job, away from this checkout."""
import os
import shutil

import pytest

from harness import BUILD, ROOT, Recording, build, ompbpf, run, scratch_folder

pytestmark = pytest.mark.usefixtures("bpf")


@pytest.fixture(scope="module")
def version():
    return ompbpf("--version").stdout.split()[1]


def make(folder, *arguments):
    return run(["make", f"-j{os.cpu_count()}", *arguments], cwd=folder, timeout=1200).stdout


def assert_does_the_main_job(program):
    folder = scratch_folder()
    result = run([program, "record", "--locks", "--", build("naps.c", "clang"), 0.5], cwd=folder)
    plain = run([program, "record", "--", build("naps.c", "clang"), 0.5], cwd=folder)
    run([program, "flamegraph", "-o", "app.svg"], cwd=folder)

    assert "work [parallel" in (folder / "app.svg").read_text()
    assert "naps.c" in run([program, "report"], cwd=folder).stdout
    for recording in (Recording(folder / "ompbpf.data.old", result),
                      Recording(folder / "ompbpf.data", plain)):
        assert recording.report["processes"][0]["source"] == "ompt"
        assert recording.row("regions", function="work")["wall_s"] == \
            pytest.approx(recording.truth["work"], rel=0.15)


def assert_ran_the_demo(folder, output):
    findings = Recording(folder / "ompbpf.data").report["findings"]
    assert {"serial", "imbalance"} <= {finding["kind"] for finding in findings}
    assert "count_close_pairs" in output and "scatter_stars" in output
    assert "count_close_pairs [parallel" in (folder / "stars.svg").read_text()


def test_a_fresh_clone_runs_the_demo():
    clone = scratch_folder() / "a clone"
    run(["git", "-c", f"safe.directory={ROOT}/.git", "clone", "--quiet", ROOT, clone])

    output = make(clone, "deps", "demo")

    assert_ran_the_demo(clone, output)
    assert run(["git", "status", "--porcelain"], cwd=clone).stdout == ""


def test_the_tarball_installs_and_outlives_its_source(version):
    folder = scratch_folder()
    shutil.unpack_archive(BUILD / f"ompbpf-{version}.tar.gz", folder)

    make(folder / f"ompbpf-{version}", "install", f"PREFIX={folder}/prefix")
    shutil.rmtree(folder / f"ompbpf-{version}")

    assert_does_the_main_job(folder / "prefix/bin/ompbpf")


def test_the_debian_package_installs_and_removes(version):
    package, = BUILD.glob(f"ompbpf_{version}_*.deb")
    root = scratch_folder()
    dpkg = ["dpkg", f"--root={root}", "--log=/dev/null"]
    depends = run(["dpkg-deb", "--field", package, "Depends"]).stdout

    assert "libbpf" in depends and "libdw" in depends
    assert "Inst ompbpf" in run(["apt-get", "--simulate", "install", package]).stdout
    # That root is empty: the libraries that apt has just checked are the machine's.
    run([*dpkg, "--force-depends", "--install", package])
    assert_does_the_main_job(root / "usr/bin/ompbpf")
    run([*dpkg, "--purge", "ompbpf"])
    assert not (root / "usr").exists()
