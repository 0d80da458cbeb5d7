"""The shims' files, and a program that looks for everything that they wrap."""
import os

from .commands import run
from .paths import BUILD, scratch_folder
from .programs import build
from .requirements import require_tool

PLAIN = BUILD / "libompbpf.so"
LOCKS = BUILD / "libompbpf-locks.so"
LOADED = {"plain": {"OMP_TOOL_LIBRARIES": PLAIN}, "locks": {"LD_PRELOAD": LOCKS}}
# Runs a command with a user's usual limit on locked memory, which root could otherwise exceed.
AT_USUAL_LIMIT = ["prlimit", f"--memlock={8 << 20}",
                  *(["setpriv", "--bounding-set=-ipc_lock"] if os.geteuid() == 0 else [])]


def symbols(shim, kind):
    """The names of the dynamic symbols that nm marks with this letter."""
    lines = run([require_tool("nm"), "--dynamic", shim]).stdout.splitlines()
    return {line.split()[-1].split("@")[0] for line in lines if f" {kind} " in line}


def build_prober(flags=()):
    """It prints each wrapped function that it finds, by a weak reference and by dlsym()."""
    names = symbols(LOCKS, "T") - {"ompt_start_tool", "__gmon_start__"}
    listing = " ".join(f"X({name})" for name in sorted(names))
    return build("prober.c", flags=[f"-DFUNCTIONS(X)={listing}", *flags], openmp=False)


def build_unlinked_plugin(binding):
    """team_plugin.c linked without libgomp, and a library that loads the two."""
    code = build("team_plugin.c", flags=["-c", "-fPIC"], name="team_plugin.o")
    folder = scratch_folder()
    plugin, user = folder / "plugin.so", folder / "user.so"
    run(["gcc", "-shared", f"-Wl,-z,nodelete,-z,relro,-z,{binding}", code, "-o", plugin])
    run(["gcc", "-shared", "-Wl,--no-as-needed", plugin, "-lgomp", "-o", user])
    return plugin, user
