"""Programs that are large in one way each. Each function takes a size, and returns a Workload."""
from harness import BUILD, build
from profilers import HERE, Workload

PRELUDE = """#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#include "truth.h"
static NOINLINE void burn(double seconds) { BURN(seconds); }
"""


def _generated(text, compiler="gcc", **options):
    source = BUILD / "large.c"
    source.write_text(PRELUDE + text)
    return Workload([build(source, compiler, ["-O0"])], options)


def _calling(count, body):
    functions = "".join(f"static NOINLINE void f{i}(void) {{\n{body}\n}}\n" for i in range(count))
    return functions, "".join(f"f{i}();\n" for i in range(count))


def regions(count):
    functions, calls = _calling(count, "#pragma omp parallel\nburn(0.002);")
    return _generated(f"{functions}int main(void) {{\n{calls}}}", "clang")


def constructs(count):
    loop = "#pragma omp for\nfor (int i = 0; i < 2; i++) burn(0.001 * (i + 1));\n"
    return _generated(f"int main(void) {{\n#pragma omp parallel\n{{\n{loop * count}}}\n}}")


def locks(count):
    section = "#pragma omp critical(c{0})\nburn(0.002);\n#pragma omp barrier\n"
    sections = "".join(section.format(i) for i in range(count))
    return _generated(f"int main(void) {{\n#pragma omp parallel\n{{\n{sections}}}\n}}")


def stacks(count):
    functions, calls = _calling(count, "burn(0.002);")
    return _generated(f"{functions}int main(void) {{\n#pragma omp parallel\n{{\n{calls}}}\n}}")


def threads(count):
    return _generated("int main(void) { for (double end = truth_now() + 1; truth_now() < end;) {\n"
                      "#pragma omp parallel\nCOMPUTE(20000);\nburn(0.02); } }",
                      threads=count, policy="passive")


def processes(count):
    return _generated(f"int main(void) {{ for (int i = 0; i < {count}; i++) {{ if (!fork()) {{\n"
                      "#pragma omp parallel\nburn(0.003);\n_exit(0); } wait(NULL); } }")


def seconds(count):
    return Workload([build(HERE / "solver.c"), count])


def sleepers(count):
    return Workload([build(HERE / "sleepers.c"), count, 3])
