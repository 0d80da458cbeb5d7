"""Running programs, in an environment that the caller's shell cannot influence."""
import contextlib
import os
import select
import signal
import subprocess
import time

from .paths import OMPBPF

TIMEOUT_S = 60
ON_TWO_CPUS = ("taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2])))
# OPENBLAS_CORETYPE stays, as some machines need it.
_DROPPED = ("OMP_", "KMP_", "GOMP_", "LIBOMP_", "MALLOC_", "TCMALLOC_", "MIMALLOC_", "MKL_",
            "GLIBC_TUNABLES", "OPENBLAS_NUM", "OPENBLAS_DEFAULT", "OPENBLAS_MAIN", "GOTO_", "BLIS_",
            "OPENBLAS_THREAD", "NUMEXPR_", "NUMBA_", "JULIA_", "RAYON_", "FLEXIBLAS", "VECLIB_",
            "SUDO_", "LD_", "MAKE", "MFLAGS", "NO_COLOR", "DEBUGINFOD_")


def environment(env=None, threads=2, policy=None):
    """Ours, without the variables that steer a run, plus env. A value of None removes a name."""
    merged = {name: value for name, value in os.environ.items() if not name.startswith(_DROPPED)}
    merged.update(LC_ALL="C.UTF-8", OMP_NUM_THREADS=threads, OMP_WAIT_POLICY=policy)
    merged.update(env or {})
    return {name: str(value) for name, value in merged.items() if value is not None}


def parse_truth(output):
    """The totals that a program printed with truth.h. Repeated names add up."""
    truth = {}
    for line in output.splitlines():
        if line.startswith("truth "):
            name, value = line.removeprefix("truth ").rsplit(" ", 1)
            truth[name] = truth.get(name, 0) + float(value)
    return truth


class Job:
    """A program in the background, in a process group of its own that ends with the `with` block.

    Its standard input is a pipe, which finish() closes. Other keywords go to subprocess.Popen.
    """

    def __init__(self, command, env=None, threads=2, policy=None, **options):
        self.command = [word if isinstance(word, bytes) else str(word) for word in command]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(self.command, env=environment(env, threads, policy),
                                        process_group=0, bufsize=0, **streams | options)
        self.pid = self.process.pid
        self._output = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.process.__exit__(None, None, None)

    def wait_for(self, word="ready", timeout=TIMEOUT_S):
        """Reads standard output up to the next line that starts with word, and returns that."""
        deadline = time.monotonic() + timeout
        while select.select([self.process.stdout], [], [], max(deadline - time.monotonic(), 0))[0]:
            line = self.process.stdout.readline()
            assert line, f"{self.command} ended before {word!r}: {self.finish(None).stderr}"
            self._output += line
            if line.startswith(word.encode()):
                return line.decode().rstrip("\n")
        raise AssertionError(f"{self.command} did not print {word!r} in {timeout} s")

    def finish(self, status=0, timeout=TIMEOUT_S, input=None, text=True):
        """Waits for the end, checks the exit status unless it is None, and returns all output."""
        stdout, stderr = self.process.communicate(input and input.encode(), timeout)
        stdout = self._output + (stdout or b"")
        result = subprocess.CompletedProcess(
            self.command, self.process.returncode,
            stdout.decode(errors="surrogateescape") if text else stdout,
            (stderr or b"").decode(errors="surrogateescape"))
        assert status in (None, result.returncode), \
            f"{self.command} exited with {result.returncode}, not {status}:\n{result.stderr}"
        return result


def run(command, status=0, timeout=TIMEOUT_S, input=None, text=True, **options):
    """Runs a Job to its end. With text=False, standard output stays bytes."""
    with Job(command, **options) as job:
        return job.finish(status, timeout, input, text)


def ompbpf(*arguments, **options):
    return run([OMPBPF, *arguments], **options)


def wait_until(condition, timeout=TIMEOUT_S):
    """Polls condition(), and returns its first true result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition} stayed false for {timeout} s"
        time.sleep(0.02)
    return result
