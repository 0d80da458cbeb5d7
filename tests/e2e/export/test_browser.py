"""The SVG and the HTML report, driven with a mouse and a keyboard."""
import re

import pytest

from harness import ROOT, Job, Recording, attach, build
from harness.page import flame_seconds, frame, matched_share, selected_range, widths
from harness.samples import large_profile, three_phases, written

pytestmark = pytest.mark.any_load

LEFT_ARROW = "\ue012"  # WebDriver's code for the key
MICROSECOND = 1e-6


@pytest.fixture
def recording():
    return three_phases()


@pytest.fixture(scope="module")
def report_page():
    return written(three_phases(), "report.html", "export", "-f", "html")


def lane_colours(page, place):
    """The colour in the middle of each of two threads' lanes, at a place from 0 to 1."""
    return page.each("#lanes canvas", f"""[0.25, 0.75].map((y) => {{
        const copy = new OffscreenCanvas(each.width, each.height).getContext("2d");
        copy.drawImage(each, 0, 0);
        return [...copy.getImageData({place} * each.width, y * each.height, 1, 1).data.slice(0, 3)];
    }})""")[0]


def legend_colours(page):
    rows = page.each("#timeline-legend button",
                     "[each.textContent, each.firstChild.style.backgroundColor]")
    return {name: [int(part) for part in re.findall(r"\d+", colour)] for name, colour in rows}


@pytest.fixture(params=["svg", "html"])
def flame_page(request, any_browser, recording):
    path = request.getfixturevalue("report_page") if request.param == "html" \
        else written(recording, "app.svg", "flamegraph")
    with any_browser.visit(path) as page:
        yield page


def test_a_click_zooms_and_reset_undoes_it(flame_page, recording):
    stacks = recording.folded()
    before = widths(flame_page)
    assert before["relax_rows"] == pytest.approx(stacks.share("relax_rows"), abs=0.005)

    flame_page.click(frame(flame_page, "solve"))
    zoomed = widths(flame_page)
    assert "read_input" not in zoomed
    assert zoomed["solve"] == pytest.approx(1, abs=0.005)
    assert zoomed["relax_rows"] == pytest.approx(
        stacks.through("solve").share("relax_rows"), abs=0.005)

    flame_page.click("#reset")
    assert widths(flame_page) == pytest.approx(before, abs=0.001)


@pytest.mark.parametrize("query, pattern", [
    ("SOLVE", "solve"), ("[barrier]", r"\[barrier\]"), ("/^relax_(rows|b)/", "^relax_")])
def test_search_marks_frames_and_counts_their_time_once(flame_page, recording, query, pattern):
    flame_page.click("#search")
    flame_page.press(query)

    marked = flame_page.each(".frame.match", "each.lastChild.textContent")
    assert marked and all(re.search(pattern, label) for label in marked)
    assert matched_share(flame_page) == pytest.approx(
        recording.folded().share(re.compile(pattern)), abs=0.001)


def test_pointing_at_a_frame_shows_its_share(flame_page, recording):
    flame_page.actions().move_to_element(
        flame_page.in_sight(frame(flame_page, "read_input"))).perform()

    details = flame_page.each("#details, #tooltip", "each.innerText || each.textContent")[0]
    assert details.startswith("read_input")
    assert float(re.search(r"([\d.]+)%", details)[1]) / 100 == pytest.approx(
        recording.folded().share("read_input"), abs=0.001)


def test_the_report_switches_metric_and_direction(browser, recording, report_page):
    with browser.visit(report_page) as page:
        for metric in ("work", "wait", "cpu", "time", "blame"):
            page.click(f"#metric-{metric}")
            assert flame_seconds(page) == pytest.approx(
                recording.folded(metric).seconds, abs=MICROSECOND)

        page.click("#bottom-up")
        page.click(frame(page, "relax_boundary"))
        callers = page.each("#flame .frame")
        assert callers[:2] + callers[3:5] == ["all", "relax_boundary", "solve", "main"]


def test_a_range_of_the_timeline_narrows_the_flame_graph(browser, recording, report_page):
    with browser.visit(report_page) as page:
        page.drag("#lanes", 0.6, 0.8)
        start, end = selected_range(page)
        wall = recording.report["wall_s"]
        assert (start, end) == pytest.approx((0.6 * wall, 0.8 * wall), abs=0.02 * wall)
        assert "read_input" not in widths(page)

        # The range's ends are ticks, rounded for display.
        half_tick = 0.5 / recording.report["frequency_hz"]
        same_ticks = f"--time={start - half_tick:.6f}:{end - half_tick:.6f}"
        for metric in ("time", "blame"):
            page.click(f"#metric-{metric}")
            assert flame_seconds(page) == pytest.approx(
                recording.folded(metric, same_ticks).seconds, abs=MICROSECOND)

        page.click("#range-clear")
        assert "read_input" in widths(page)


def test_the_timeline_shows_states_and_zooms(browser):
    profile = large_profile(threads=2, seconds=10, hz=100)

    with browser.visit(written(profile, "report.html", "export", "-f", "html")) as page:
        colours = legend_colours(page)
        serial = [colours["work"], colours["idle"]]
        assert lane_colours(page, 0.1) == serial
        assert lane_colours(page, 0.9) != serial

        page.drag("#lanes", 0.05, 0.15)
        page.click("#zoom-range")
        assert lane_colours(page, 0.9) == serial
        page.click("#zoom-all")
        assert lane_colours(page, 0.9) != serial

        page.click("#lanes")
        page.actions().send_keys("+++").perform()
        assert page.text("#timeline-status").startswith("1.25 s shown")
        page.actions().send_keys(LEFT_ARROW * 20).perform()
        assert lane_colours(page, 0.9) == serial


def test_the_report_has_the_findings(browser):
    """From a kept profile, as the findings of a new one depend on the machine's load."""
    kept = Recording(ROOT / "tests" / "data" / "format-1-mpi.data")
    findings = kept.report["findings"]

    with browser.visit(written(kept, "report.html", "export", "-f", "html")) as page:
        assert len(findings) >= 2
        assert page.each("#findings p") == [each["text"].replace("`", "") for each in findings]
        assert "about" in page.text("#findings li:first-child")


def test_the_report_has_tables_that_sort(browser, recording, report_page):
    report = recording.report

    with browser.visit(report_page) as page:
        assert page.each("#locks td:first-child") == [each["name"] for each in report["locks"]]
        regions = page.each("#regions td:first-child")
        assert [each.split()[0] for each in regions] == [
            each["function"] for each in report["regions"]]

        page.click("#regions th:first-child")
        assert page.each("#regions td:first-child") == sorted(regions)
        page.click("#regions th:first-child")
        assert page.each("#regions td:first-child") == sorted(regions, reverse=True)

        page.click("#locks td:first-child button")
        assert page.each(".frame.match") == [f"[lock {report['locks'][0]['name']}]"]


def test_a_deadlock_comes_first(browser):
    with Job([build("lock_cycles.c"), "mutexes"]) as job:
        job.wait_for("ready")
        stuck = attach(job.pid, 0.3)

    with browser.visit(written(stuck, "report.html", "export", "-f", "html")) as page:
        first = page.text("#findings li:first-child")
    assert first.startswith("Deadlock")
    assert "waits for journal in transfer" in first
    assert "waits for accounts in audit" in first


def luminance(colour):
    channels = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4
              for each in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast(browser, report_page, scheme):
    with browser.visit(report_page, scheme) as page:
        (paper,) = page.each("body", "getComputedStyle(each).backgroundColor")
        pairs = [(ink, paper) for ink in page.each("h1, .quiet, .link, td",
                                                   "getComputedStyle(each).color")]
        pairs += page.each(".frame:not(.narrow)",
                           "[getComputedStyle(each).color, each.style.backgroundColor]")

    assert (luminance(paper) > 0.5) == (scheme == "light")
    for pair in pairs:
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


def test_128_threads_over_10_minutes_are_shown_in_less_detail_with_exact_sums(browser):
    profile = large_profile(threads=128, seconds=600, hz=25)
    path = written(profile, "report.html", "export", "-f", "html")

    assert path.stat().st_size < 10e6
    with browser.visit(path) as page:
        assert len(page.each("body *", "0")) < 15000
        assert flame_seconds(page) == 128 * 600

        page.drag("#lanes", 0.5, 0.75)
        start, end = selected_range(page)
        assert (start, end) == pytest.approx((300, 450), abs=5)
        assert flame_seconds(page) == pytest.approx(128 * (end - start), abs=1)
        assert "read_input" not in widths(page)
