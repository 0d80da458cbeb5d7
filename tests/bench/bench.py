"""Measures ompbpf against its targets, beside perf. Run `make bench` on an idle machine."""
import argparse
import os
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import applications  # noqa: E402 (these need the path above)
import bystanders  # noqa: E402
import footprint  # noqa: E402
import growth  # noqa: E402
import merge  # noqa: E402
import overhead  # noqa: E402
import shims  # noqa: E402
import without_root  # noqa: E402
from figures import Table  # noqa: E402
from harness import ROOT  # noqa: E402

PAGE = ROOT / "docs" / "performance.md"
ROWS = {
    "barrier": overhead.barrier,
    "real": overhead.real_programs,
    "workloads": overhead.own_workloads,
    "ping-pong": overhead.ping_pong,
    "crowded": overhead.oversubscription,
    "apps": applications.simulations,
    "python": applications.python_frames,
    "look-ups": applications.first_look_ups,
    "unrelated": bystanders.context_switches,
    "no-root": without_root.perf_sampler,
    "shim": shims.empty_constructs,
    "locks": shims.lock_pairs,
    "file": footprint.file_and_report,
    "replay": footprint.replay,
    "long": footprint.long_run,
    "libllvm": footprint.large_library,
    "merge": merge.many_files,
    "job": merge.large_job,
    "many": growth.collector,
    "tenfold": growth.tenfold,
}


def parse_arguments():
    listing = "\n".join(f"  {name:10} {row.__doc__}" for name, row in ROWS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"rows:\n{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="all of them by default")
    parser.add_argument("-n", "--repeats", type=int, help="rounds of each comparison")
    parser.add_argument("--update", action="store_true", help=f"put the tables in {PAGE.name}")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)} (there are {', '.join(ROWS)})")
    if arguments.repeats is not None and arguments.repeats < 1:
        parser.error("--repeats must be 1 or more")
    if os.geteuid() != 0:
        parser.error("recording needs root: run `sudo make bench`")
    return arguments


def update_page(name, tables):
    """The page's tables start each row with its benchmark, and go on with the columns of ours."""
    label = f"`{name}`"
    rows = {tuple(table.heading): table.rows for table in tables}

    def renewed(match):
        table = Table.parse(match[0])
        old = [index for index, row in enumerate(table.rows) if row[0] == label]
        if old:
            table.rows[old[0]:old[-1] + 1] = [[label, *row] for row in rows[(*table.heading[1:],)]]
        return f"{table}\n"

    PAGE.write_text(re.sub(r"(^\|.*\n)+", renewed, PAGE.read_text(), flags=re.MULTILINE))


def main():
    arguments = parse_arguments()
    for name in arguments.rows or ROWS:
        print(f"## {name}: {ROWS[name].__doc__}\n", flush=True)
        tables = list(ROWS[name](*[arguments.repeats] if arguments.repeats else []))
        print(*tables, sep="\n\n", end="\n\n", flush=True)
        if arguments.update:
            update_page(name, tables)


if __name__ == "__main__":
    main()
