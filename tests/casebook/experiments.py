"""Whether `scale` and `tune` find by themselves what is known about some of the cases."""
import dataclasses
import json
import re

from cases import BY_NAME
from figures import Table
from harness import ON_TWO_CPUS, OMPBPF, run, scratch_folder

IS_INFLATED = {"interleaved_cells": True, "progress_marks": False}
TUNABLE = ["rival_pools", "short_steps-passive", "trimmed_heap"]
MOST_RUNS = 40
ATTEMPTS = 20
TIMEOUT_S = 300


def experiment(arguments, case, compiler):
    """Its result, and the number of runs that it made."""
    result = run([*ON_TWO_CPUS, OMPBPF, *arguments, "--json", "--",
                  *case.command(compiler, case.faulty)], env=case.faulty.env, timeout=TIMEOUT_S)
    return json.loads(result.stdout), len(re.findall(r"\brun \d+ of", result.stderr))


def scale(compiler, rounds):
    rows = []
    for name, is_inflated in IS_INFLATED.items():
        case = BY_NAME[name]
        result, _ = experiment(["scale", "-r", rounds, "-o", scratch_folder()], case, compiler)
        kinds = [finding["kind"] for finding in result["findings"]]
        if is_inflated:
            is_right = kinds[:1] == ["inflation"] and case.is_at_fault(result["findings"][0])
        else:
            is_right = "inflation" not in kinds
        rows.append([name, compiler, f"{result['runs'][-1]['speedup']:.2f}",
                     ", ".join(kinds) or "-", "ok" if is_right else "WRONG"])
    return Table(["scale", "compiler", "speed-up", "findings", "verdict"], rows)


def tune(compiler, _):
    rows = []
    for case in (BY_NAME[name] for name in TUNABLE if compiler in BY_NAME[name].compilers):
        result, runs = experiment(["tune"], case, compiler)
        rows.append([case.name, compiler, str(runs), json.dumps(result["best"]),
                     "ok" if result["best"] and runs <= MOST_RUNS else "MISSED"])
    return Table(["tune", "compiler", "runs", "best settings", "verdict"], rows)


def tune_sound(compiler, _):
    """Binding really saves about 3 ms at the start, so a run has to be much longer than 0.1 s."""
    case = dataclasses.replace(BY_NAME["midpoint_rule"], flags=("-DSIZE=250000000",))
    found = [experiment(["tune"], case, compiler)[0]["best"] for _ in range(ATTEMPTS)]
    return "\n".join([f"On a sound program, nothing helps in {found.count({})} of {ATTEMPTS} "
                      "attempts of tune.", *(json.dumps(best) for best in found if best)])
