"""Fixtures for every test, and the rule that no skip or retry goes unnoticed."""
import collections
import contextlib
import os
import signal

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402 (after the line above, so that its assertions explain themselves)


def pytest_addoption(parser):
    parser.addoption("--compile-only", action="store_true",
                     help="judge nothing, and only fill the cache of test programs")
    parser.addoption("--sampler", choices=("bpf", "perf"), default="bpf",
                     help="the one that record() and attach() use")


def pytest_generate_tests(metafunc):
    """`setup` runs a test for clang with the shim, clang without it, and gcc."""
    if "setup" in metafunc.fixturenames and not any(
            "setup" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize")):
        metafunc.parametrize("setup", harness.sampler.distinct(harness.SETUPS), ids=str,
                             scope="module")


def pytest_collection_finish(session):
    if session.config.getoption("compile_only", False):
        harness.programs.stop_tests_after_compiling()


def pytest_configure(config):
    """A shell's background job ignores some signals, and so would every program started here."""
    harness.sampler.name = config.getoption("sampler", "bpf")
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


@pytest.fixture(scope="module", params=harness.POLICIES)
def policy(request):
    """Runs the test for each value of OMP_WAIT_POLICY."""
    return request.param


@pytest.fixture
def user():
    return harness.User()


@pytest.fixture(scope="module")
def browser():
    """It ends with the module, so that it takes no CPU time from other tests' recordings."""
    with contextlib.closing(harness.Chromium()) as opened:
        yield opened


@pytest.fixture(scope="module", params=[os.environ.get("OMPBPF_BROWSER", "Chromium")])
def any_browser(request):
    """`make test-firefox` repeats the tests that use this."""
    with contextlib.closing(getattr(harness, request.param)()) as opened:
        yield opened


@pytest.fixture
def bpf():
    """For a test that loads BPF by other means than harness.record() or harness.attach()."""
    harness.require_bpf()


def _fail_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure in CI. {report.longrepr[-1]}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    _fail_if_skipped_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    _fail_if_skipped_in_ci((yield).get_result())


def _summarize_disturbances(terminalreporter):
    retries, never_quiet = harness.disturbance.retries, harness.disturbance.never_quiet
    terminalreporter.write_sep("-", f"retries on a disturbed machine: {len(retries)}")
    for line in retries:
        terminalreporter.write_line(line, yellow=True)
    if never_quiet:
        terminalreporter.write_sep("-", f"judged although disturbed: {len(never_quiet)}")
    for line in never_quiet:
        terminalreporter.write_line(line, red=True)


def _summarize_skips(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", [])
    if not skipped:
        return
    terminalreporter.write_sep("!", f"{len(skipped)} TESTS WERE SKIPPED", red=True, bold=True)
    for reason, count in collections.Counter(each.longrepr[-1] for each in skipped).most_common():
        terminalreporter.write_line(f"{count:5} {reason}", red=True)


def pytest_terminal_summary(terminalreporter):
    _summarize_disturbances(terminalreporter)
    _summarize_skips(terminalreporter)
