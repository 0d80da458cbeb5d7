"""A minimal Debian, from the source that this machine's apt uses."""
from harness import require_tool, run, scratch_folder


class DebianRoot:
    def __init__(self, suite, packages):
        self.path = scratch_folder()
        sources = run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"])
        run(["unshare", "--mount", require_tool("debootstrap"), "--variant=minbase",
             f"--include={','.join(packages)}", suite, self.path, *sources.stdout.split()[:1]],
            timeout=1200)
        settings = run(["apt-config", "dump", "Acquire::http", "Acquire::Check-Date"]).stdout
        (self.path / "etc/apt/apt.conf").write_text(settings)

    def run(self, script, user="root"):
        """The mounts belong to a namespace that ends with the script."""
        enter = ('for folder in dev proc sys; do mount --rbind /$folder "$0/$folder"; done; '
                 'exec chroot --userspec="$2" "$0" '
                 'env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin sh -ec "$1"')
        return run(["unshare", "--mount", "sh", "-ec", enter, self.path, script, user],
                   timeout=1200)
