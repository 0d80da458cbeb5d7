"""`make deps` on a system without apt."""
import os
import shutil

from harness import ROOT, run, scratch_folder


def install_without_apt(text, status):
    folder = scratch_folder()
    for tool in ("awk", "cc", "pkg-config", "sed"):
        (folder / tool).symlink_to(shutil.which(tool, path=os.defpath))
    (folder / "list").write_text(text)
    return run([ROOT / "deps/install", folder / "list"], env={"PATH": str(folder)}, status=status)


PRESENT = "# A comment.\nsed sed\nzlib1g-dev zlib.pc\nlibc6-dev stdio.h\n"


def test_nothing_is_missing():
    assert install_without_apt(PRESENT, status=0).stderr == ""


def test_only_what_is_missing_is_named():
    missing = "a-tool no-tool\nlibno-dev no.pc\nlibnone-dev no/ne.h\nfor-tests\n"

    message = install_without_apt(PRESENT + missing, status=1).stderr

    assert all(word in message for word in missing.split())
    assert "zlib" not in message and "stdio" not in message
