"""Records programs with known faults, times their fixes, and compares predicted with real gains.

Run `make casebook` as root on an idle machine.
"""
import argparse
import dataclasses
import json
import sys
from pathlib import Path

sys.path[1:1] = [str(Path(__file__).resolve().parents[1] / name) for name in ("e2e", "bench")]

import experiments  # noqa: E402 (these need the paths above)
import projection  # noqa: E402
import samplers  # noqa: E402
from cases import CASES  # noqa: E402
from figures import Table  # noqa: E402
from harness import ROOT, Recording  # noqa: E402
from scores import HEADING, Outcome, gain_in, row, summary  # noqa: E402
from timing import time_round, unstolen  # noqa: E402

RECORDINGS = 3
# What follows the table of findings. These keep nothing, and are measured anew each time.
PARTS = {"projection": projection.one_thread_to_two, "scale": experiments.scale,
         "tune": experiments.tune, "tune-sound": experiments.tune_sound,
         "samplers": samplers.agreement}
GROUPS = {"experiments": ["scale", "tune", "tune-sound"]}


def is_named(case, name):
    return name in ("findings", case.name, Path(case.source).stem, Path(case.source).parent.name)


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"parts: {', '.join(['findings', *GROUPS, *PARTS])}. "
                                    f"cases: {', '.join(case.name for case in CASES)}")
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help="a part, a case, a program or a folder of programs; all by default")
    parser.add_argument("-n", "--rounds", type=int, default=5,
                        help="of each timing (5); kept timings are topped up to this")
    parser.add_argument("-c", "--compiler", choices=("gcc", "clang"),
                        help="by default both for the findings, and gcc for the other parts")
    parser.add_argument("--data", type=Path, default=ROOT / "build" / "casebook", metavar="FOLDER",
                        help="where profiles and timings are kept (build/casebook)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--rescore", action="store_true", help="use the kept profiles and timings")
    mode.add_argument("--rerecord", action="store_true", help="use the kept timings")
    mode.add_argument("--build-only", action="store_true", help="only compile the programs")
    arguments = parser.parse_args()
    if not arguments.names:
        arguments.names = ["findings", *([] if arguments.rescore or arguments.rerecord else PARTS)]
    arguments.names = [each for name in arguments.names for each in GROUPS.get(name, [name])]
    for name in arguments.names:
        if name not in PARTS and not any(is_named(case, name) for case in CASES):
            parser.error(f"no such part or case: {name} (--help lists them)")
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    return arguments


def judge(case, compiler, arguments):
    """An Outcome for each recording. Measures what is not kept, or is not to be used again."""
    stem = f"{case.name}.{compiler}"
    kept = arguments.data / f"{stem}.json"
    uses_kept = (arguments.rescore or arguments.rerecord) and kept.exists()
    timings = json.loads(kept.read_text()) if uses_kept else {}

    def measure_gain(name, fixed, count):
        rounds = timings.setdefault(name, [])
        while len(rounds) < count:
            rounds.append(time_round(case, compiler, case.faulty, fixed, len(rounds)))
            kept.write_text(json.dumps(timings, indent=1))
        return gain_in(rounds)

    def outcome_of(profile):
        outcome = Outcome(case, compiler, Recording(profile).report,
                          case.fixed and measure_gain("fix", case.fixed, arguments.rounds))
        if case.fixed and (settings := outcome.top.get("settings")):
            advised = dataclasses.replace(case.faulty, env=case.faulty.env | settings)
            if advised != case.fixed:
                outcome.gain = measure_gain(json.dumps(settings, sort_keys=True), advised,
                                            arguments.rounds)
        return outcome

    profiles = sorted(arguments.data.glob(f"{stem}.*data")) if arguments.rescore else []
    if not profiles:
        for number in range(1, RECORDINGS + 1):
            # Between the rounds, so that both see the machine in the same state.
            if case.fixed:
                measure_gain("fix", case.fixed, max(number * arguments.rounds // RECORDINGS, 1))
            profiles.append(arguments.data / f"{stem}.{number}.data")
            unstolen(lambda: case.record(compiler, profiles[-1]))
    return list(map(outcome_of, profiles))


def print_findings(chosen, arguments):
    arguments.data.mkdir(parents=True, exist_ok=True)
    judged = []
    for case, compiler in chosen:
        if sys.stderr.isatty():
            print(f"{len(judged) + 1} of {len(chosen)}", end="\r", file=sys.stderr)
        judged.append(judge(case, compiler, arguments))
    print(Table(HEADING, list(map(row, judged))), summary(judged), sep="\n\n", end="\n\n",
          flush=True)


def main():
    arguments = parse_arguments()
    chosen = [(case, compiler) for case in CASES for compiler in case.compilers
              if arguments.compiler in (None, compiler)
              if any(is_named(case, name) for name in arguments.names)]
    if not arguments.rescore:
        for case, compiler in chosen:
            for variant in filter(None, (case.faulty, case.fixed)):
                case.command(compiler, variant)
    if arguments.build_only:
        return

    if chosen:
        print_findings(chosen, arguments)
    for name in filter(PARTS.get, arguments.names):
        print(PARTS[name](arguments.compiler or "gcc", arguments.rounds), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
