"""An ordinary user, who may be unable to reach the checkout."""
import os
import pwd
import shutil
from pathlib import Path

from .commands import Job, run
from .paths import BUILD, OMPBPF, scratch_folder


class User:
    """`nobody` when the tests run as root, else whoever runs them. Has a folder and an ompbpf."""

    def __init__(self):
        is_root = os.geteuid() == 0
        account = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.geteuid())
        self.name, self.uid, self.gid = account.pw_name, account.pw_uid, account.pw_gid
        self.home = scratch_folder()
        os.chown(self.home, self.uid, self.gid)
        self._options = {"cwd": self.home}
        if is_root:
            self._options.update(user=self.uid, group=self.gid, extra_groups=[])
        self._public = scratch_folder()
        self.ompbpf = self.copy(OMPBPF)
        for shim in BUILD.glob("libompbpf*.so"):
            self.copy(shim)

    @property
    def sudo_env(self):
        """What sudo tells a program about its caller."""
        return {"SUDO_UID": self.uid, "SUDO_GID": self.gid, "SUDO_USER": self.name}

    def copy(self, path):
        """A copy of a file that this user can read and run."""
        copy = Path(shutil.copy(path, self._public))
        copy.chmod(0o755)
        return copy

    def run(self, command, **options):
        return run(command, **self._options | options)

    def start(self, command, **options):
        return Job(command, **self._options | options)
