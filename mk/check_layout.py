"""check_layout.py OBJECT...: holds the source to the layout that docs/development.md describes."""
import graphlib
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder of user/ may include only itself and those before it.
FOLDERS = ["base", "binary", "profile", "store", "target", "sampler", "openmp", "query", "print",
           "record", "findings", "locks", "report", "annotate", "export", "diff", "top",
           "experiment", "cli"]

# Headers, by the start of their names, and the only folders that may include them.
PRIVATE_HEADERS = {
    "sampler/bpf/": ["user/sampler/bpf"],
    "sampler/perf/": ["user/sampler/perf"],
    **dict.fromkeys(["sampler/finish_walk.h", "sampler/methods.h", "sampler/run_",
                     "sampler/stacks.h", "sampler/ticks.h"], ["user/sampler"]),
    "abi/records.h": ["user/sampler/bpf", "bpf"],
    "bpf/": ["user/sampler/bpf", "bpf"],
    "ompt-shim/": ["ompt-shim"],
    "sqlite3.h": ["user/store"],
    "elfutils/": ["user/binary"],
    "Zydis/": ["user/binary/x86_64"],
}

X86_64_WORDS = re.compile(r"(?<![a-z0-9])(x86[-_]64|amd64|r[abcd]x|r[sd]i|r[sb]p|rip|r1[0-5]|"
                          r"rdtsc|zydis)(?![a-z0-9])", re.IGNORECASE)
INCLUDE = re.compile(r'#\s*include\s*["<](.+)[">]')
MOST_FILES_IN_A_FOLDER = 24


def sources() -> list[Path]:
    return sorted(path for top in ("abi", "bpf", "ompt-shim", "user")
                  for path in Path(top).rglob("*.[ch]"))


def wrong_includes(path: Path) -> Iterator[str]:
    own = FOLDERS.index(path.parts[1]) if path.parts[0] == "user" else -1
    for header in INCLUDE.findall(path.read_text()):
        folder = header.partition("/")[0]
        if folder in FOLDERS[own + 1:]:
            yield f"{path}: includes {header}, but {folder}/ comes later in the order of folders"
        for start, allowed in PRIVATE_HEADERS.items():
            if header.startswith(start) and not any(map(path.is_relative_to, allowed)):
                yield f"{path}: includes {header}, which is for {' and '.join(allowed)} alone"


def architecture_leaks(path: Path) -> Iterator[str]:
    if "x86_64" in str(path):
        return
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if word := X86_64_WORDS.search(line):
            yield f"{path}:{number}: `{word[0]}` belongs in a file that is named for x86-64"


def crowded_folders() -> Iterator[str]:
    for folder in sorted({path.parent for path in sources()}):
        if len(list(folder.glob("*.[ch]"))) > MOST_FILES_IN_A_FOLDER:
            yield f"{folder}: more than {MOST_FILES_IN_A_FOLDER} files; give it subfolders"


def circle_of_calls(objects: list[str]) -> Iterator[str]:
    listing = subprocess.check_output(["nm", "--extern-only", "--portability", "-A", *objects],
                                      text=True)
    symbols = [line.split()[:3] for line in listing.splitlines()]
    home = {name: file for file, name, kind in symbols if kind != "U"}
    order: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for file, name, kind in symbols:
        if kind == "U" and name in home:
            order.add(file, home[name])
    try:
        order.prepare()
    except graphlib.CycleError as circle:
        yield "files call each other in a circle: " + " ".join(reversed(circle.args[1]))


def main() -> int:
    faults = [fault for path in sources()
              for check in (wrong_includes, architecture_leaks) for fault in check(path)]
    faults += [*crowded_folders(), *circle_of_calls(sys.argv[1:])]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
