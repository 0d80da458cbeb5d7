"""Wall times of whole programs, without ompbpf."""
import time

from harness import ON_TWO_CPUS, on_a_quiet_machine, run


def unstolen(measure):
    return on_a_quiet_machine(lambda _: measure(), steal_only=True)


def wall_seconds(case, compiler, variant):
    command = [*ON_TWO_CPUS, *case.command(compiler, variant)]
    with variant.surroundings():
        start = time.monotonic()
        run(command, env=variant.env)
        return time.monotonic() - start


def time_round(case, compiler, faulty, fixed, number):
    """Both variants, one straight after the other. They take turns to go first."""
    variants = [("faulty", faulty), ("fixed", fixed)][::-1 if number % 2 else 1]
    return unstolen(lambda: {name: wall_seconds(case, compiler, variant)
                             for name, variant in variants})
