"""What the SVG and the HTML report show, read from a Browser."""
import re

FRAME_BOXES = "[each.lastChild.textContent, (each.querySelector('rect') || each)" \
              ".getBoundingClientRect().width]"


def widths(page):
    """The share of the graph's width that each label takes on the screen."""
    boxes = page.each(".frame:not(.outside)", FRAME_BOXES)
    shares = {}
    for label, width in boxes:
        shares[label] = shares.get(label, 0) + width / boxes[0][1]
    return shares


def frame(page, label):
    """The widest that has this label."""
    found = page.each(".frame:not(.outside)", f"[{FRAME_BOXES}, each]")
    return max((each for each in found if each[0][0] == label), key=lambda each: each[0][1])[1]


def matched_share(page):
    return float(re.fullmatch(r"Matched: (.*)%", page.text("#matched"))[1]) / 100


def flame_seconds(page):
    return int(page.each("#flame .frame", "each.dataset.total")[0]) / 1e9


def selected_range(page):
    return [float(value) for value in page.each("#range-from, #range-to", "each.value")]
