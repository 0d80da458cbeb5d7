"""Where things are. OMPBPF_BUILD selects another build folder, such as the sanitized one."""
import atexit
import functools
import os
import shutil
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = ROOT / "tests" / "programs"
BUILD = ROOT / os.environ.get("OMPBPF_BUILD", "build")
OMPBPF = BUILD / "ompbpf"
LLVM_19 = ROOT / "deps" / "unpacked" / "libomp-19" / "usr" / "lib" / "llvm-19"


@functools.cache
def _session_folder():
    folder = Path(tempfile.mkdtemp(prefix="ompbpf-test-"))
    folder.chmod(0o755)
    if not os.environ.get("OMPBPF_KEEP"):
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def scratch_folder():
    """A new folder that every user can enter. It goes at exit, unless OMPBPF_KEEP is set."""
    folder = Path(tempfile.mkdtemp(dir=_session_folder()))
    folder.chmod(0o755)
    return folder
