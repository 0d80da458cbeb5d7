"""Boots Debian's kernel under QEMU, and hands back what guest.sh recorded there."""
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from harness import BUILD, OMPBPF, ROOT, Recording, require_tool, run, scratch_folder

QEMU = ROOT / "deps/unpacked/qemu/usr"
BOOT_OPTIONS = "console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable no_timer_check"


def copy_into(root, source, place):
    target = root / place.lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)
    target.chmod(0o755)


def make_initramfs(folder, programs):
    files = {"/bin/busybox": require_tool("busybox"), "/bin/sh": require_tool("busybox"),
             "/bin/ompbpf": OMPBPF, "/init": Path(__file__).with_name("guest.sh")}
    files.update({f"/lib/ompbpf/{shim.name}": shim for shim in BUILD.glob("libompbpf*.so")})
    files.update({f"/bin/{name}": program for name, program in programs.items()})
    libraries = re.findall(r"(/\S+) \(0x", run(["ldd", *files.values()], status=None).stdout)
    files.update({library: library for library in libraries})
    for place, source in files.items():
        copy_into(folder / "root", source, place)
    run(["sh", "-c", "find . | cpio --quiet -o -H newc -R 0:0 >../initramfs"], cwd=folder / "root")
    return folder / "initramfs"


class Guest:
    """One boot, which runs a function of guest.sh with the programs in /bin."""

    def __init__(self, function, programs, boot_options="", cpus=2, hardware=(),
                 unpacked=ROOT / "deps/unpacked/linux"):
        folder = scratch_folder()
        kernel, = (unpacked / "boot").glob("vmlinuz-*")
        run([QEMU / "bin/qemu-system-x86_64", "-L", QEMU / "share/seabios",
             "-L", QEMU / "share/qemu", "-nodefaults", "-nic", "none", "-display", "none",
             "-no-reboot", "-accel", "tcg,thread=multi", "-cpu", "max", "-smp", cpus, "-m", 2560,
             *hardware, "-kernel", kernel, "-initrd", make_initramfs(folder, programs),
             "-append", f"{BOOT_OPTIONS} {boot_options} -- {function}",
             "-serial", "file:console", "-serial", "file:out.tar.gz"], cwd=folder, timeout=600)
        self.console = (folder / "console").read_text(errors="replace")
        assert tarfile.is_tarfile(folder / "out.tar.gz"), self.console
        self.out = folder / "out"
        shutil.unpack_archive(folder / "out.tar.gz", self.out)

    def read(self, name):
        return (self.out / name).read_text()

    def result(self, scenario, status=0):
        stdout, stderr = self.read(f"{scenario}.stdout"), self.read(f"{scenario}.stderr")
        assert int(self.read(f"{scenario}.status")) == status, stdout + stderr
        return subprocess.CompletedProcess(scenario, status, stdout, stderr)

    def recording(self, scenario):
        return Recording(self.out / f"{scenario}.data", self.result(scenario))
