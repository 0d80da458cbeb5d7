"""The real sudo, with rules that exist only in a mount namespace of the test's own."""
from .paths import scratch_folder
from .requirements import require_bpf, require_tool

_RULES = """Defaults env_reset, use_pty, !syslog, !fqdn
Defaults secure_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
root ALL=(ALL) ALL
{user} ALL=(ALL) NOPASSWD: {allowed}
"""


def as_sudoer(user, command, allowed="ALL"):
    """For root to run: the command, as a user who may give sudo the allowed programs."""
    require_bpf()
    require_tool("sudo")
    rules = scratch_folder() / "sudoers"
    rules.write_text(_RULES.format(user=user.name, allowed=allowed))
    rules.chmod(0o440)
    # sudo looks up the host's name, which should not take a name server.
    setup = 'mount --bind "$0" /etc/sudoers && hostname localhost && exec "$@"'
    return ["unshare", "--mount", "--uts", "sh", "-c", setup, rules, "setpriv",
            f"--reuid={user.uid}", f"--regid={user.gid}", "--clear-groups", *command]
