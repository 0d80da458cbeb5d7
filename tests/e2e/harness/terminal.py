"""A real terminal: tmux, on a server of its own."""
from .commands import run, wait_until
from .paths import scratch_folder
from .requirements import require_tool


class Terminal:
    """Runs a command until the end of the `with` block. Other keywords go to run()."""

    def __init__(self, command, columns=80, rows=24, **options):
        self._tmux = [require_tool("tmux"), "-u", "-S", scratch_folder() / "socket"]
        run([*self._tmux, "-f", "/dev/null", "new-session", "-d", "-x", columns, "-y", rows,
             *command], **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server", status=None)

    def tmux(self, *arguments, **options):
        return run([*self._tmux, *arguments], **options).stdout

    def send(self, *keys):
        """Each is text, or a key as tmux names it: "Enter", "Tab", "C-c"."""
        self.tmux("send-keys", "--", *keys)

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J")

    def wait_for(self, *texts, timeout=20):
        """Returns the screen once it shows all the texts."""
        screen = ""

        def shows_all():
            nonlocal screen
            screen = self.screen()
            return all(text in screen for text in texts)

        try:
            wait_until(shows_all, timeout)
        except AssertionError:
            raise AssertionError(f"{texts} did not all appear:\n{screen}") from None
        return screen
