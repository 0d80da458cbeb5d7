"""Profiles that the tests of several views share. Each is made once."""
import functools

from .commands import run
from .paths import BUILD, scratch_folder
from .programs import CLANG_SHIM
from .recording import Recording, record


@functools.cache
def three_phases():
    return record([CLANG_SHIM.build("three_phases.c"), 0.2], CLANG_SHIM, policy="active")


@functools.cache
def large_profile(threads, seconds, hz):
    """A made-up one; tests/tools/large_profile.c describes it."""
    path = scratch_folder() / "large.data"
    run([BUILD / "tests" / "tools" / "large_profile", path, threads, seconds, hz])
    return Recording(path)


def written(recording, name, *arguments):
    """Runs a command such as ("export", "-f", "html") on a profile, and returns the new file."""
    path = scratch_folder() / name
    recording.text(*arguments, "-o", path)
    return path
