"""Records programs with known faults, times their fixes, and compares predicted with real gains.

Run `make casebook` as root on an idle machine.
"""
import argparse
import dataclasses
import json
import sys
import time
from pathlib import Path

sys.path[1:1] = [str(Path(__file__).resolve().parents[1] / name) for name in ("e2e", "bench")]

from cases import CASES  # noqa: E402 (these need the paths above)
from figures import interleave, table  # noqa: E402
from harness import ON_TWO_CPUS, ROOT, Recording, on_a_quiet_machine, run  # noqa: E402
from scores import HEADING, Outcome, gain_in, summary  # noqa: E402


def is_named(case, name):
    return name in (case.name, Path(case.source).stem, Path(case.source).parent.name)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__,
                                     epilog="cases: " + ", ".join(case.name for case in CASES))
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help="a case, a program or a folder of programs; all by default")
    parser.add_argument("-n", "--rounds", type=int, default=3,
                        help="of each timing (3); kept timings are topped up to this")
    parser.add_argument("-c", "--compiler", choices=("gcc", "clang"), help="both by default")
    parser.add_argument("--data", type=Path, default=ROOT / "build" / "casebook", metavar="FOLDER",
                        help="where profiles and timings are kept (build/casebook)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--rescore", action="store_true", help="use the kept profiles and timings")
    mode.add_argument("--rerecord", action="store_true", help="use the kept timings")
    mode.add_argument("--build-only", action="store_true", help="only compile the programs")
    arguments = parser.parse_args()
    for name in arguments.names:
        if not any(is_named(case, name) for case in CASES):
            parser.error(f"no such case: {name} (--help lists them)")
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    return arguments


def unstolen(measure):
    return on_a_quiet_machine(lambda _: measure(), steal_only=True)


def time_rounds(case, compiler, fixed, rounds):
    """The wall times of the faulty and the fixed program, as a dict for each round."""
    def timer(variant):
        command = [*ON_TWO_CPUS, *case.command(compiler, variant)]

        def seconds():
            with variant.surroundings():
                start = time.monotonic()
                run(command, env=variant.env)
                return time.monotonic() - start

        return lambda: unstolen(seconds)

    return interleave({"faulty": timer(case.faulty), "fixed": timer(fixed)}, rounds)


def judge(case, compiler, arguments):
    """Measures what is not kept, or is not to be used again."""
    profile = arguments.data / f"{case.name}.{compiler}.data"
    kept = profile.with_suffix(".json")
    uses_kept = (arguments.rescore or arguments.rerecord) and kept.exists()
    timings = json.loads(kept.read_text()) if uses_kept else {}

    def measure_gain(name, fixed):
        rounds = timings.setdefault(name, [])
        if len(rounds) < arguments.rounds:
            rounds += time_rounds(case, compiler, fixed, arguments.rounds - len(rounds))
            kept.write_text(json.dumps(timings, indent=1))
        return gain_in(rounds)

    # Timed first, so that the recording is not of the program's one cold start.
    gain = case.fixed and measure_gain("fix", case.fixed)
    if not (arguments.rescore and profile.exists()):
        unstolen(lambda: case.record(compiler, profile))
    outcome = Outcome(case, compiler, Recording(profile).report, gain)
    if gain and (settings := outcome.top.get("settings")):
        advised = dataclasses.replace(case.faulty, env=case.faulty.env | settings)
        if advised != case.fixed:
            outcome.gain = measure_gain(json.dumps(settings, sort_keys=True), advised)
    return outcome


def main():
    arguments = parse_arguments()
    chosen = [(case, compiler) for case in CASES for compiler in case.compilers
              if arguments.compiler in (None, compiler)
              if not arguments.names or any(is_named(case, name) for name in arguments.names)]
    if not arguments.rescore:
        for case, compiler in chosen:
            for variant in filter(None, (case.faulty, case.fixed)):
                case.command(compiler, variant)
    if arguments.build_only:
        return

    arguments.data.mkdir(parents=True, exist_ok=True)
    outcomes = []
    for case, compiler in chosen:
        if sys.stderr.isatty():
            print(f"{len(outcomes) + 1} of {len(chosen)}", end="\r", file=sys.stderr)
        outcomes.append(judge(case, compiler, arguments))
    print(table(HEADING, [outcome.row() for outcome in outcomes]), summary(outcomes), sep="\n\n")


if __name__ == "__main__":
    main()
