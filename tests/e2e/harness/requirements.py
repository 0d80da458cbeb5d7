"""What a test needs of the machine. conftest.py makes each skip loud, and a failure in CI."""
import os
import shutil

import pytest


def require_root():
    if os.geteuid() != 0:
        pytest.skip("needs root: run `sudo make test`")


def require_bpf():
    require_root()
    if not os.path.exists("/sys/kernel/btf/vmlinux"):
        pytest.skip("needs a kernel with BTF")


def require_tool(name):
    """Returns the program's path."""
    path = shutil.which(name)
    if not path:
        pytest.skip(f"needs {name}: run `make deps`")
    return path


def without_btf(*command):
    """The command, in a mount namespace of its own that hides the kernel's BTF."""
    script = 'mount -t tmpfs none /sys/kernel/btf && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, "sh", *command]
