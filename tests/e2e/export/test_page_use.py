"""The page as a reader uses it: by keys, links and Back, in Chromium and in Firefox."""
import re
import shutil

import pytest

from harness import GCC, ROOT, Recording, line_of, record, scratch_folder, wait_until
from harness.page import flame_seconds, frame, selected_range, widths
from harness.samples import large_profile, three_phases, written

pytestmark = pytest.mark.any_load

# WebDriver's codes for the keys.
TAB, ENTER, ESCAPE, LEFT, UP, RIGHT, DOWN = "\ue004\ue007\ue00c\ue012\ue013\ue014\ue015"
MICROSECOND = 1e-6
DETAILS = "#details, #flame-details"


def page_of(recording, *options):
    return written(recording, "report.html", "export", "-f", "html", *options)


@pytest.fixture(scope="module")
def report_page():
    return page_of(three_phases(), "--source")


@pytest.fixture(scope="module")
def ten_seconds():
    return page_of(large_profile(threads=2, seconds=10, hz=100))


@pytest.fixture(scope="module")
def phased():
    return record([GCC.build("set_up_and_solve.cpp"), 0.2], GCC, policy="active")


def focused(page):
    """The nearest id at or above the focus."""
    return page.driver.execute_script(
        "return document.activeElement?.closest('[id]')?.id")


def walk_right(page, count):
    names = []
    for _ in range(count):
        names.append(re.match(r"(.*?) (·|\(\d)", page.text(DETAILS))[1])
        page.press(RIGHT)
    return names


def test_tab_goes_through_the_whole_page_and_stops_once_in_the_graph(any_browser):
    kept = Recording(ROOT / "tests" / "data" / "format-1.data")

    with any_browser.visit(page_of(kept)) as page:
        stops = []
        for _ in page.each("button, input, select, [tabindex], .scroller", "0"):
            page.press(TAB)
            stops.append(focused(page))
            if stops[-1] == "source-scroller":
                break
    order = ["range-from", "lanes", "search", "flame", "regions", "locks", "functions",
             "source-file", "source-scroller"]
    assert [stop for stop in dict.fromkeys(stops) if stop in order] == order
    assert stops.count("flame") == 1


@pytest.mark.parametrize("kind, inwards, outwards", [("html", DOWN, UP), ("svg", UP, DOWN)],
                         ids=["html", "svg"])
def test_arrow_keys_move_through_the_frames(any_browser, report_page, kind, inwards, outwards):
    stacks = three_phases().folded()
    depth = next(iter(stacks.through("main", "solve").weights)).index("solve") + 1
    row = sorted({stack[depth] for stack in stacks.through("main", "solve").weights
                  if len(stack) > depth})
    path = report_page if kind == "html" else written(three_phases(), "app.svg", "flamegraph")

    with any_browser.visit(path) as page:
        page.click(frame(page, "solve"))
        page.press(ESCAPE)
        assert "read_input" in widths(page)
        page.click("#search")
        page.press(TAB)
        assert focused(page) in ("flame", "frames")
        assert page.text(DETAILS).startswith("all")

        page.click(frame(page, "solve"))
        page.press(inwards, LEFT * len(row))
        seen = walk_right(page, len(row))
        assert sorted(seen) == row

        page.press(ENTER)
        assert widths(page)[seen[-1]] == pytest.approx(1, abs=0.005)
        page.press(outwards * (depth + 1))
        assert page.text(DETAILS).startswith("all")

        page.press(ESCAPE, inwards, LEFT * 9)
        roots = sorted({stack[0] for stack in stacks.weights})
        assert sorted(walk_right(page, len(roots))) == roots
        page.press(TAB)
        assert focused(page) not in ("flame", "frames")


def test_a_range_is_typed_key_by_key(any_browser, ten_seconds):
    with any_browser.visit(ten_seconds) as page:
        page.click("#range-from")
        page.press("2")
        page.click("#range-to")
        page.press("3", ENTER)
        assert (selected_range(page), flame_seconds(page)) == ([2, 3], 2)

        page.click("#range-from")
        page.press("5", TAB, "6,5 s", ENTER)
        assert (selected_range(page), flame_seconds(page)) == ([5, 6.5], 3)

        page.click("#range-from")
        page.press("20", TAB, "30", ENTER)
        assert "from 0 to 10 s" in page.text("#range-hint")
        assert flame_seconds(page) == 3


def test_back_and_reload_keep_the_view(any_browser, ten_seconds):
    with any_browser.visit(ten_seconds) as page:
        page.click("#range-to")
        page.press("4", ENTER)
        page.click("#metric-work")
        page.click(frame(page, "read_input"))
        view = widths(page), flame_seconds(page), selected_range(page)
        page.driver.refresh()
        page.wait_until_ready()
        assert (widths(page), flame_seconds(page), selected_range(page)) == view

        page.driver.back()
        page.driver.back()
        wait_until(lambda: flame_seconds(page) == 8)
        page.driver.back()
        wait_until(lambda: flame_seconds(page) == 20)
        assert page.each("#range-from, #range-to", "each.value") == ["", ""]


def test_a_broken_expression_gets_a_hint(any_browser, report_page):
    with any_browser.visit(report_page) as page:
        page.click("#search")
        page.press("/solve(/")
        assert page.text("#matched").startswith("Not a regular expression")


def link(page, table, name):
    return next(each for text, each in page.each(f"#{table} .link", "[each.textContent, each]")
                if text.startswith(name))


def test_links_show_exactly_their_stacks(any_browser, phased):
    with any_browser.visit(page_of(phased)) as page:
        page.drag("#lanes", 0.9, 0.95)
        page.click(link(page, "functions", "start "))
        assert flame_seconds(page) == pytest.approx(
            phased.folded().through("start").seconds, abs=10 * MICROSECOND)

        page.click(link(page, "findings", "start "))
        # On a busy machine, start() also has samples in the kernel's interrupts.
        work = phased.folded("work")
        assert work.ending_in("start").seconds - 10 * MICROSECOND <= flame_seconds(page) <= \
            work.through("start").seconds + 10 * MICROSECOND
        assert widths(page)["start"] == pytest.approx(1, abs=0.005)

        region = phased.report["regions"][0]
        page.click("#regions td .link")
        assert flame_seconds(page) == pytest.approx(sum(region["states"].values()),
                                                    abs=10 * MICROSECOND)
        for each in page.each("button.place", "each"):
            page.driver.execute_script("arguments[0].click()", each)
            assert flame_seconds(page) > 0, each.text


def test_the_phase_lane_and_the_ledger(browser, phased):
    report = phased.report

    with browser.visit(page_of(phased)) as page:
        names = page.each("#phases span")
        legend = dict(text.rsplit(" ", 1) for text in page.each("#phase-legend li"))
        assert (names[0], names[-1]) == ("start", "solve")
        assert float(legend["solve"][:-1]) / 100 == pytest.approx(
            phased.json("report", "--under", "solve")["wall_s"] / report["wall_s"], abs=0.01)
        assert page.each("#ledger td:first-child")[:2] == \
            ["useful work", report["losses"][0]["kind"]]
        assert page.each("#projection tr:first-child .number") == \
            [str(run["threads"]) for run in report["projection"]]
        assert re.findall(r"\((\d+)%\)\n", phased.text("report"))[:1] == \
            re.findall(r"\d+", page.each("#findings .share")[0])


def test_the_page_lists_ranks(browser):
    kept = Recording(ROOT / "tests" / "data" / "format-1-mpi.data")

    with browser.visit(page_of(kept)) as page:
        assert sorted(page.each("#ranks td:first-child")) == ["0", "1"]


def test_source_is_embedded_only_on_request(any_browser, phased):
    line = line_of("set_up_and_solve.cpp", "the serial start")
    assert "the serial start" not in page_of(phased).read_text()

    for options in ([], ["--source"]):
        with any_browser.visit(page_of(phased, *options)) as page:
            page.click(link(page, "findings", "start ").find_element("xpath", "../button[2]"))
            work, _, _, _, number, text = page.each("#source-lines .chosen td")
            assert (int(number), "the serial start" in text) == (line, bool(options))
            assert work.endswith("ms")
            assert any(each.startswith("loop") for each in page.each("#source .pragma"))


def test_source_that_has_changed_is_left_out():
    source = scratch_folder() / "copy.cpp"
    shutil.copy(ROOT / "tests" / "programs" / "common" / "set_up_and_solve.cpp", source)
    recording = record([GCC.build(str(source)), 0.1], GCC, policy="active")
    assert re.search(r"> +\d+ .*the serial start", recording.text("report"))

    source.write_text("\n" + source.read_text())
    assert "the serial start" not in recording.text("report")
    assert "the serial start" not in page_of(recording, "--source").read_text()


def test_narrow_frames_keep_the_functions_own_name(browser, phased):
    for path in (page_of(phased), written(phased, "app.svg", "flamegraph")):
        with browser.visit(path, size=(640, 800)) as page:
            assert {"fill", "relax"} <= {name.split("::")[-1] for name in widths(page)}
            assert not any("<" in name for name in widths(page) if name.endswith("fill"))


def test_small_windows(browser, report_page):
    boxes = "(({top, bottom, left, right}) => [top, bottom, left, right])" \
            "(each.getBoundingClientRect())"
    deep = written(three_phases(), "app.svg", "flamegraph", "--runtime-frames")

    with browser.visit(deep, size=(640, 300)) as page:
        heading, search, reset = page.each("#heading, #search, #reset", boxes)
        assert heading[1] <= search[0] and search[3] <= reset[2] and reset[3] <= 640
        page.click("#search")
        page.press(TAB, UP)
        wait_until(lambda: 250 <= page.each("#details", boxes)[0][0] <= 300 - 20)
    with browser.visit(report_page, size=(390, 800)) as page:
        names, lanes = page.each("#thread-names, #lanes", "each.clientWidth")
        assert lanes > 2 * names
        assert page.each("html", "each.scrollWidth") <= [390]
