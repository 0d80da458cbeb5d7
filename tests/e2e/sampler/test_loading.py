"""The kernel decides whether the BPF programs load. Its version only explains a refusal."""
import pytest

from harness import OMPBPF, Recording, run, scratch_folder

pytestmark = [pytest.mark.usefixtures("bpf"), pytest.mark.any_load]

RECORD_BY_BPF = ["record", "--sampler", "bpf"]
AS_AN_OLD_KERNEL = ["setarch", "--uname-2.6"]


@pytest.fixture(scope="module")
def rejected():
    """An ompbpf whose programs the verifier rejects: without the GPL they may not read tasks."""
    folder = scratch_folder()
    for shim in OMPBPF.parent.glob("libompbpf*.so"):
        (folder / shim.name).symlink_to(shim)
    program = folder / "ompbpf"
    program.write_bytes(OMPBPF.read_bytes().replace(b"Dual BSD/GPL", b"Proprietary "))
    program.chmod(0o755)
    return program


def test_a_kernel_with_an_old_number_is_tried():
    folder = scratch_folder()

    result = run([*AS_AN_OLD_KERNEL, OMPBPF, "record", "sleep", 0.1], cwd=folder)

    assert Recording(folder / "ompbpf.data", result).thread_seconds >= 0.09
    assert Recording(folder / "ompbpf.data").report["sampler"] == "bpf"
    assert "FAIL" not in run([*AS_AN_OLD_KERNEL, OMPBPF, "doctor"]).stdout


def test_a_rejection_gives_the_verifiers_last_lines(rejected):
    folder = scratch_folder()

    message = run([rejected, *RECORD_BY_BPF, "touch", "ran"], status=125, cwd=folder).stderr

    assert message.startswith("ompbpf: cannot load the BPF programs")
    assert "on_tick" in message and "GPL" in message and "too old" not in message
    assert len(message.splitlines()) < 12
    assert not list(folder.iterdir())


@pytest.mark.parametrize("command, status", [([*RECORD_BY_BPF, "true"], 125), (["doctor"], 0)])
def test_an_old_number_explains_a_rejection(rejected, command, status):
    result = run([*AS_AN_OLD_KERNEL, rejected, *command], status=status, cwd=scratch_folder())
    message = " ".join((result.stdout + result.stderr).split())

    assert "GPL" in message and "may be too old: boot 6.1 or later" in message


def test_after_a_rejection_the_perf_sampler_records(rejected):
    folder = scratch_folder()

    result = run([rejected, "record", "sleep", 0.1], cwd=folder)

    assert Recording(folder / "ompbpf.data").report["sampler"] == "perf"
    assert "`--sampler bpf` says why" in result.stderr
