"""Whatever a program calls its functions, files, locks, threads or itself stays text."""
import gzip
import json
import os
import re
import unicodedata
from xml.etree import ElementTree

import pytest

from harness import CLANG_SHIM, OMPBPF, record, require_tool, run, scratch_folder
from harness.samples import written

pytestmark = pytest.mark.any_load

HOSTILE = b"<script>console.error(1)</script>]]><!--\"'&a;b\n\x1b[2J\xff\xe2\x80\xae%s"
SHOWN = r"""<script>console.error(1)</script>]]><!--"'&a;b\x0a\x1b[2J\xff\xe2\x80\xae%s"""
THREAD = b"<b>\"';\n\x1b[2J\xff"
SHOWN_THREAD = r"""<b>"';\x0a\x1b[2J\xff"""
COLOUR = re.compile(r"\x1b\[[\d;]*m")


@pytest.fixture(scope="module")
def recording():
    """Each name is its first letter, then HOSTILE, then underscores."""
    built = CLANG_SHIM.build("placeholder_names.c").read_bytes()
    program = scratch_folder() / os.fsdecode(HOSTILE.replace(b"/", b"|"))
    program.write_bytes(re.sub(
        rb"(source_file|lock_variable|leaf_function|region_function)_placeholder_+",
        lambda name: (name[0][:1] + HOSTILE).ljust(len(name[0]), b"_"), built))
    program.chmod(0o755)
    return record([program, THREAD, HOSTILE], CLANG_SHIM)


def assert_is_text(output):
    """Bytes that were not UTF-8 have become surrogates, which are of class C too."""
    assert not {each for each in output if unicodedata.category(each)[0] == "C"} - {"\n"}


def test_the_names_reach_the_json_report(recording):
    report = recording.report

    assert SHOWN in report["processes"][0]["command"]
    assert {thread["name"] for thread in report["threads"]} == {SHOWN_THREAD}
    assert report["regions"][0]["function"].startswith("r" + SHOWN)
    assert "s" + SHOWN in report["regions"][0]["file"]
    assert report["locks"][0]["name"].startswith("l" + SHOWN)
    assert_is_text(recording.stderr)


@pytest.mark.parametrize("command", [
    "report", "report --json", "locks", "locks --json", "annotate", "annotate --json",
    "export -f folded", "export -f speedscope -o -", "export -f trace -o -", "export -f html -o -",
    "flamegraph -o -", "diff ompbpf.data ompbpf.data", "diff --json ompbpf.data ompbpf.data",
])
def test_nothing_but_text_and_colour_reaches_a_terminal(recording, command):
    output = run([require_tool("script"), "-qec", f'"$OMPBPF" {command}', os.devnull],
                 cwd=recording.path.parent, env={"TERM": "xterm", "OMPBPF": OMPBPF}).stdout

    assert "script>" in output
    assert_is_text(COLOUR.sub("", output).replace("\r\n", "\n"))


def test_folded_stacks_keep_a_name_in_one_frame(recording):
    name = SHOWN.replace(";", ":")
    stacks = recording.folded("work")

    assert stacks.share("main", re.compile("^r" + re.escape(name) + r"_* \[parallel "),
                        re.compile("^l" + re.escape(name) + "_*$")) > 0.5


def test_the_formats_for_other_tools_hold_the_names(recording):
    speedscope = json.loads(recording.text("export", "-f", "speedscope"))
    trace = json.loads(recording.text("export", "-f", "trace"))["traceEvents"]
    pprof = written(recording, "app.pb.gz", "export", "-f", "pprof")

    assert any(SHOWN in frame["name"] for frame in speedscope["shared"]["frames"])
    assert speedscope["profiles"][0]["name"].startswith(SHOWN_THREAD)
    assert any(SHOWN in event["name"] for event in trace)
    assert b"\x1b[2J" not in gzip.decompress(pprof.read_bytes())
    assert SHOWN in run([require_tool("go"), "tool", "pprof", "-traces", pprof],
                        env={"HOME": scratch_folder()}).stdout


def test_the_svg_shows_the_names_and_runs_none(recording, browser):
    path = written(recording, "app.svg", "flamegraph")

    assert len(ElementTree.parse(path).findall(".//{*}script")) == 1
    with browser.visit(path) as page:
        assert any(label.startswith("l" + SHOWN) for label in page.each(".frame text"))


def test_the_html_report_shows_the_names_and_runs_none(recording, browser):
    with browser.visit(written(recording, "report.html", "export", "-f", "html")) as page:
        for part in ("#command", "#findings", "#flame", "#regions", "#locks", "#functions"):
            assert SHOWN in page.text(part), part
        assert SHOWN_THREAD in page.text("#thread-names")

        page.actions().move_to_element(page.find("#lanes")).perform()
        assert SHOWN_THREAD in page.text("#tooltip")
        assert page.each("script", "each.id") == ["data", ""]
