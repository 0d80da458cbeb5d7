"""Judges a report's top finding against its case's fault and the measured gain of the fix."""
import dataclasses
import json
import re

from cases import Case
from figures import Estimate

TOLERANCE = 0.2
HEADING = ["case", "compiler", "top finding", "kind", "place", "bound", "predicted", "measured",
           "verdict", "right cause"]


def gain_in(rounds):
    """A share of the faulty run. Taken round by round, as a machine's speed drifts."""
    return Estimate.of(1 - times["fixed"] / times["faulty"] for times in rounds)


@dataclasses.dataclass
class Outcome:
    case: Case
    compiler: str
    report: dict
    gain: Estimate | None  # of the top finding's settings if it has any, else of the case's fix

    @property
    def top(self):
        return next(iter(self.report["findings"]), {})

    @property
    def bound(self):
        return self.top.get("bound", "estimate")

    @property
    def predicted(self):
        return (self.top.get("seconds") or 0) / self.report["wall_s"]

    @property
    def has_kind(self):
        return bool(self.top) and self.top["kind"] == self.case.kind

    @property
    def has_cause(self):
        return self.has_kind and self.case.is_at_fault(self.top)

    @property
    def gain_holds(self):
        if self.bound == "at_least":
            return self.predicted <= self.gain.high
        if self.bound == "at_most":
            return self.predicted >= self.gain.low
        return abs(self.predicted - self.gain.median) <= TOLERANCE * self.gain.median

    @property
    def has_false_advice(self):
        if self.top and not self.case.must_show and not (self.has_kind and self.gain_holds):
            return True
        return bool(self.case.false_advice and
                    re.search(self.case.false_advice, json.dumps(self.report["findings"])))

    @property
    def is_right(self):
        """Whether it names the true cause, or rightly none."""
        return self.has_cause if self.case.must_show else not self.has_false_advice

    @property
    def verdict(self):
        if self.has_false_advice:
            return "FALSE ADVICE"
        if not self.top:
            return "MISSED" if self.case.must_show else "ok"
        if not self.has_kind:
            return "WRONG KIND"
        wrong = [what for what, is_right in (("PLACE", self.has_cause),
                                             ("GAIN", not self.gain or self.gain_holds))
                 if not is_right]
        return "WRONG " + ", ".join(wrong) if wrong else "ok"

    def row(self):
        found = ["-"] * 5
        if self.top:
            place = "yes" if self.case.is_at_fault(self.top) else f"no: {self.top['line']}"
            found = [self.top["kind"], "yes" if self.has_kind else "no",
                     place if self.case.marked_lines() else "-",
                     self.bound, f"{self.predicted:.0%}"]
        measured = "-"
        if self.gain:
            measured = f"{self.gain.median:.0%} ({self.gain.low:.0%} to {self.gain.high:.0%})"
            measured += " as advised" if self.top.get("settings") else ""
        return [self.case.name, self.compiler, *found, measured, self.verdict]


def count(outcomes, is_right):
    return f"{sum(map(is_right, outcomes))} of {len(outcomes)}"


def median_of(outcomes):
    """The one of a case's recordings whose prediction is in the middle."""
    return sorted(outcomes, key=lambda each: each.predicted)[len(outcomes) // 2]


def row(outcomes):
    return [*median_of(outcomes).row(), count(outcomes, lambda each: each.is_right)]


def summary(judged):
    """Causes are counted in every recording of each case, and gains in the median one."""
    outcomes = [each for recordings in judged for each in recordings]
    medians = list(map(median_of, judged))
    shown = [each for each in outcomes if each.case.must_show]
    timed = [each for each in medians if each.has_kind and each.gain]
    estimates = [each for each in timed if each.bound == "estimate"]
    bounds = [each for each in timed if each.bound != "estimate"]
    advised = [each for each in medians if each.gain and each.top.get("settings")]
    sound = [each for each in outcomes if each.case.is_sound]
    faulty = [each for each in outcomes if not each.case.is_sound]

    def holds(outcome):
        return outcome.gain_holds

    return "\n".join([
        f"1. Recordings whose top finding is the true cause: "
        f"{count(shown, lambda each: each.has_cause)} "
        f"(its kind alone: {count(shown, lambda each: each.has_kind)}).",
        f"2. Estimates within a fifth of the measured gain: {count(estimates, holds)}. "
        f"Bounds that hold: {count(bounds, holds)}.",
        f"3. Advised settings that give the predicted gain: {count(advised, holds)}. "
        f"Recordings without false advice: "
        f"{count(faulty, lambda each: not each.has_false_advice)}.",
        f"4. Recordings of sound programs without a finding: "
        f"{count(sound, lambda each: not each.top)}."])
