"""`ompbpf scale` splits the lost speed-up into causes that add up, and finds work that grows."""
import json
import shutil

import pytest

from harness import (CLANG_SHIM, GCC, OMPBPF, ON_TWO_CPUS, check_schema, line_of, ompbpf,
                     on_a_quiet_machine, programs_findings, record, run, scratch_folder)


def scale(*arguments, **options):
    folder = scratch_folder()
    result = run([*ON_TWO_CPUS, OMPBPF, "scale", "--json", "-o", folder, *arguments], **options)
    return folder, result


def scale_shares(program, *arguments):
    folder, result = on_a_quiet_machine(
        lambda env: scale("-r", 1, "--", program, *arguments, env=env))
    return folder, result, check_schema(json.loads(result.stdout), "scale")


@pytest.fixture(scope="module", params=[GCC, CLANG_SHIM], ids=str)
def repeating(request):
    return scale_shares(request.param.build("scalable.c"), 0.2, 0.2, 0.3)


def test_repeated_work_is_inflation_at_its_line(bpf, repeating):
    _, result, scaling = repeating
    # The first round runs the larger team first.
    on_two, on_one = (float(line.split()[2]) for line in result.stderr.splitlines()
                      if line.startswith("truth repeated"))
    top = programs_findings(scaling)[0]
    regions = {row["function"]: row for row in scaling["regions"]}

    assert (top["kind"], top["line"]) == ("inflation", line_of("scalable.c", "repeats it"))
    assert top["seconds"] == pytest.approx((on_two - on_one) / 2, rel=0.2)
    assert "every thread seems to repeat it" in top["text"]
    assert regions["repeat"]["inflation"] == pytest.approx(on_two / on_one, rel=0.1)
    assert [finding["kind"] for finding in programs_findings(scaling)] == ["inflation", "serial"]


def test_the_causes_add_up_to_the_lost_speed_up(bpf, repeating):
    one, two = repeating[2]["runs"]

    assert (one["threads"], two["threads"], one["speedup"]) == (1, 2, 1)
    assert two["speedup"] == pytest.approx(one["wall_s"] / two["wall_s"])
    assert sum(loss["seconds"] for loss in two["losses"]) == \
        pytest.approx(two["wall_s"] - one["wall_s"] / 2, abs=1e-6)
    assert [loss["kind"] for loss in two["losses"] if loss["kind"] != "unexplained"][:2] == \
        ["inflation", "serial"]
    assert one["wall_s"] / 2 < two["best_wall_s"] < two["wall_s"]


def test_kept_profiles_give_the_same(bpf, repeating):
    folder, _, scaling = repeating
    paths = sorted(folder.glob("*.data"), reverse=True)

    assert json.loads(scale(*paths)[1].stdout) == scaling
    text = ompbpf("scale", "-o", scratch_folder(), *paths).stdout
    assert "The best number of threads is" in text and "1. inflation: repeat" in text
    assert max(map(len, text.splitlines())) <= 100


def test_profiles_of_other_commands_are_not_taken_for_the_same_work(bpf, repeating):
    program = repeating[1].args[-4]
    kept = repeating[0] / "threads-2.round-1.data"
    shorter, another = (record([path, 0, 0.1, 0], threads=1).path
                        for path in (program, shutil.copy(program, scratch_folder() / "another")))

    assert "ran another command" in " ".join(json.loads(scale(kept, shorter)[1].stdout)["notes"])
    assert "different programs" in scale(kept, another, status=1)[1].stderr


def test_work_that_is_shared_is_no_inflation(bpf):
    scaling = scale_shares(GCC.build("scalable.c"), 0, 0.5, 0)[2]

    assert programs_findings(scaling) == []
    assert scaling["best_threads"] == 2


def test_the_page_draws_the_curves_and_keeps_names_as_text(bpf, browser):
    program = shutil.copy(GCC.build("scalable.c"), scratch_folder() / "<b id=made>&")
    folder, _ = scale("-r", 1, "--", program, 0.05, 0.1, 0.1)

    with browser.visit(folder / "scale.html") as page:
        assert "<b id=made>&" in page.text("h1") and page.each("#made") == []
        assert len(page.each("figure.main polyline")) == 3


def test_a_program_that_ignores_the_variable_is_told_so(bpf):
    program = GCC.build("scalable.c")
    result = scale("--", program, 0, 0.1, 0, 2, status=1)[1]

    assert "ignores OMP_NUM_THREADS" in result.stderr and "{threads}" in result.stderr
    assert result.stdout == ""
    runs = json.loads(scale("-r", 1, "--", program, 0, 0.1, 0, "{threads}")[1].stdout)["runs"]
    assert [each["threads"] for each in runs] == [1, 2]


def test_a_crash_is_named_and_is_no_speed_up(bpf):
    script = '[ $OMP_NUM_THREADS = 3 ] && kill -SEGV $$; exec "$0" 0 0.1'
    result = scale("-r", 1, "-t", "1, 2;3", "--", "sh", "-c", script, GCC.build("scalable.c"))[1]
    scaling = json.loads(result.stdout)

    assert [each["threads"] for each in scaling["runs"]] == [1, 2]
    assert "3 threads in round 1 was ended by signal 11" in scaling["notes"][0]


@pytest.mark.any_load
@pytest.mark.parametrize("arguments, status, message", [
    (["-t", 2, "--", "true"], 2, "at least two numbers"),
    (["-t", "0,1", "--", "true"], 2, "from 1 to"),
    (["./app"], 2, "give -- CMD"),
    (["/bin/true", "/bin/false"], 1, "put -- before it"),
    (["--", "./no-such-program"], 1, "command not found"),
    (["-r", 1, "--", "false"], 1, "exited with status 1"),
], ids=["one-team", "no-threads", "no-dashes", "no-profiles", "no-program", "always-fails"])
def test_bad_input_is_named(bpf, arguments, status, message):
    result = scale(*arguments, status=status)[1]

    assert message in result.stderr and result.stdout == ""
