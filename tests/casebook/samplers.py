"""Whether the perf sampler leads to the same top finding as BPF."""
from cases import CASES
from figures import Table
from harness import Recording, scratch_folder
from timing import unstolen


def top_kind(case, compiler, sampler):
    path = scratch_folder() / "ompbpf.data"
    unstolen(lambda: case.record(compiler, path, sampler))
    return next((finding["kind"] for finding in Recording(path).report["findings"]), "-")


def agreement(compiler, _):
    rows = [[case.name, compiler, *(top_kind(case, compiler, each) for each in ("bpf", "perf"))]
            for case in CASES if compiler in case.compilers]
    different = [row for row in rows if row[2] != row[3]]
    return "\n\n".join([str(Table(["differs", "compiler", "BPF", "perf"], different)),
                        f"The top finding is of the same kind in {len(rows) - len(different)} of "
                        f"{len(rows)} cases."])
