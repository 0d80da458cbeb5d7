"""Making a recording, and asking it questions through ompbpf's own commands."""
import contextlib
import functools
import json
import re
import sqlite3

from . import sampler
from .commands import ompbpf, parse_truth
from .disturbance import on_a_quiet_machine
from .paths import scratch_folder
from .requirements import require_bpf


def _matches(frame, pattern):
    if isinstance(pattern, re.Pattern):
        return bool(pattern.search(frame))
    return frame == pattern


def _contains_in_order(stack, patterns):
    frames = iter(stack)
    return all(any(_matches(frame, pattern) for frame in frames) for pattern in patterns)


class Stacks:
    """Folded stacks. A pattern is a frame's whole name, or a compiled regular expression."""

    def __init__(self, weights):
        self.weights = weights  # seconds for each tuple of frames, root first

    @classmethod
    def parse(cls, folded):
        weights = {}
        for line in folded.splitlines():
            names, microseconds = line.rsplit(" ", 1)
            stack = tuple(names.split(";"))
            weights[stack] = weights.get(stack, 0) + int(microseconds) / 1e6
        return cls(weights)

    def where(self, predicate):
        return Stacks({stack: time for stack, time in self.weights.items() if predicate(stack)})

    def through(self, *patterns):
        """The stacks that have these frames in this order, with any others between."""
        return self.where(lambda stack: _contains_in_order(stack, patterns))

    def without(self, *patterns):
        return self.where(lambda stack: not _contains_in_order(stack, patterns))

    def ending_in(self, pattern):
        return self.where(lambda stack: _matches(stack[-1], pattern))

    @property
    def seconds(self):
        return sum(self.weights.values())

    @property
    def frames(self):
        return {frame for stack in self.weights for frame in stack}

    def share(self, *patterns):
        """The part of the time, from 0 to 1, that is in through(*patterns)."""
        assert self.seconds > 0, "there are no stacks"
        return self.through(*patterns).seconds / self.seconds

    def __repr__(self):
        heaviest = sorted(self.weights.items(), key=lambda item: -item[1])[:20]
        return "\n".join(f"{time:9.4f} {';'.join(stack)}" for stack, time in heaviest)


def programs_findings(report):
    """The findings but for `unexplained`, which a busy host can add to any run."""
    return [finding for finding in report["findings"] if finding["kind"] != "unexplained"]


class Recording:
    """A profile, with what `record` and its command printed."""

    def __init__(self, path, result=None):
        self.path = path
        self.stdout = result.stdout if result else ""
        self.stderr = result.stderr if result else ""
        self.truth = parse_truth(self.stdout)

    def text(self, *arguments):
        """The output of a command on this profile, such as text("report")."""
        return ompbpf(*arguments, self.path).stdout

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--json"))

    @functools.cached_property
    def report(self):
        return self.json("report")

    @functools.cached_property
    def report_before_exit(self):
        """Up to the date that the program printed as "ended at"."""
        with contextlib.closing(sqlite3.connect(self.path)) as database:
            started_ns, = database.execute("SELECT started_unix_ns FROM recording").fetchone()
        return self.json("report", "--time", f":{self.truth['ended at'] - started_ns / 1e9:.4f}")

    def folded(self, metric="time", *options):
        return Stacks.parse(self.text("export", "-f", "folded", "-m", metric, "-o", "-", *options))

    @property
    def thread_seconds(self):
        return sum(self.report["states"].values())

    @property
    def running_seconds(self):
        """The wall time less the command's wait for a CPU before its exec, which no thread has."""
        events = json.loads(self.text("export", "-f", "trace", "-o", "-"))["traceEvents"]
        return self.report["wall_s"] - min(event["ts"] for event in events if "ts" in event) / 1e6

    @property
    def complete_share(self):
        """The part of the unwound stacks that reached their roots."""
        return self.report["samples"]["complete_stacks"] / self.report["samples"]["total"]

    def loss(self, kind):
        """The seconds in a row of the ledger."""
        return sum(row["seconds"] for row in self.report["losses"] if row["kind"] == kind)

    def state_share(self, *states):
        """The part of all thread time, from 0 to 1, that was spent in these states."""
        return sum(self.report["states"][state] for state in states) / self.thread_seconds

    def row(self, table, **keys):
        """The one row of a list in the report with these values: row("regions", function="f")."""
        rows = [row for row in self.report[table] if keys.items() <= row.items()]
        assert len(rows) == 1, f"{len(rows)} of {table} have {keys}: {self.report[table]}"
        return rows[0]


def _record(arguments, hz, **options):
    require_bpf()
    path = scratch_folder() / "ompbpf.data"
    return Recording(path, ompbpf("record", "-o", path, "-F", hz, "--sampler", sampler.name,
                                  *arguments, **options))


def record(command, setup=None, hz=1999, options=(), **run_options):
    """Records a command. options go to `record`; env, threads, policy and status go to run()."""
    setup_options = setup.record_options if setup else ()
    return _record([*setup_options, *options, "--", *command], hz, **run_options)


def record_shares(command, setup=None, env=None, **options):
    """Like record(), for shares that hold only while the program has its CPUs to itself.

    It records again if the machine was disturbed, so it is not for a test of crashes, hangs, lost
    data or hostile input.
    """
    return on_a_quiet_machine(
        lambda evidence: record(command, setup, env=evidence | (env or {}), **options))


def record_unstolen(command, setup=None, **options):
    """Like record_shares(), but only steal time counts, so the program may crowd its own CPUs."""
    return on_a_quiet_machine(lambda _: record(command, setup, **options), steal_only=True)


def attach(pids, seconds, hz=1999, options=(), **run_options):
    """Records a running process, or a list of them."""
    pids = ",".join(map(str, pids if isinstance(pids, list) else [pids]))
    return _record([*options, "-d", seconds, "-p", pids], hz, **run_options)
