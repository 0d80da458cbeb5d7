"""Medians with intervals, and the rows that compare them with their targets."""
import dataclasses
import math
import statistics

CONFIDENCE = 0.9


def interleave(cases, repeats):
    """Calls each function of a dict in every round, in a rotating order. Returns a dict a round."""
    names = list(cases)
    rounds = []
    for index in range(repeats):
        first = index % len(names)
        rounds.append({name: cases[name]() for name in names[first:] + names[:first]})
    return rounds


@dataclasses.dataclass
class Estimate:
    """A median and its confidence interval. For fewer than 8 values that is their range."""
    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values):
        values = sorted(values)
        count = len(values)
        trimmed = 0
        while 2 * sum(math.comb(count, k) for k in range(trimmed + 2)) / 2**count <= 1 - CONFIDENCE:
            trimmed += 1
        return cls(statistics.median(values), values[trimmed], values[-1 - trimmed])

    def text(self, digits=2, unit=""):
        text = f"{self.median:.{digits}f}{unit}"
        if self.low == self.high:
            return text
        return f"{text} ({self.low:.{digits}f} to {self.high:.{digits}f})"


def figure(values, digits=2, unit=""):
    return Estimate.of(values).text(digits, unit)


def judged(what, values, target, digits=2, unit=""):
    """A row of TARGETS. The median decides; a `?` says that the interval spans the target."""
    estimate = Estimate.of(values)
    verdict = "met" if estimate.median <= target else "**missed**"
    doubt = "?" if estimate.low <= target < estimate.high else ""
    return [what, estimate.text(digits, unit), f"{target:g}{unit}", verdict + doubt]


TARGETS = ["what", "measured", "at most", "target"]


@dataclasses.dataclass
class Table:
    heading: list
    rows: list

    def __str__(self):
        """In Markdown, aligned for a terminal."""
        widths = [max(map(len, column)) for column in zip(self.heading, *self.rows)]
        lines = [self.heading, ["-" * width for width in widths], *self.rows]
        return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)

    @classmethod
    def parse(cls, text):
        heading, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]]
                             for line in text.splitlines())
        return cls(heading, rows)
