"""ompbpf annotate, and the extra event of record -e."""
import functools
import json
import os
import re
import shutil

import pytest

from harness import (CLANG_SHIM, GCC, PROGRAMS, build, check_schema, line_of, ompbpf, record,
                     record_unstolen, require_tool, run, scratch_folder, source_path)

SOURCE = "hot_code.c"
BOTH_COMPILERS = pytest.mark.parametrize("setup", [GCC, CLANG_SHIM], ids=str)


@functools.cache
def recorded(mode, setup=GCC, flags=()):
    return record_unstolen([setup.build(SOURCE, flags), mode, 0.4], setup, hz=3999)


def seconds(rows, key="seconds"):
    return sum(row[key] for row in rows)


def blocks_in(text):
    """The numbers by which the program marks its blocks."""
    return set(re.findall(r"imul \w+, \w+, (0x[12]0\d)", text))


def instructions_on(annotation, path):
    return [instruction for instruction in annotation["instructions"] if any(
        int(block["start"], 16) <= int(instruction["address"], 16) < int(block["end"], 16)
        for block in path["blocks"])]


@BOTH_COMPILERS
def test_instruction_times_add_up_to_self_time(setup):
    recording = recorded("three_places", setup)
    annotation = recording.json("annotate")
    self_s = recording.row("functions", function="three_places")["self_s"]
    helper_s = recording.row("functions", function="helper")["self_s"]

    assert annotation["function"] == "three_places"
    assert seconds(annotation["instructions"]) == pytest.approx(self_s, abs=1e-6)
    assert seconds(annotation["lines"]) == pytest.approx(self_s, abs=1e-6)
    assert seconds(annotation["instructions"], "inlined_s") == pytest.approx(helper_s, abs=1e-6)
    for rows in annotation["lines"], annotation["instructions"], annotation["loops"]:
        assert [row["seconds"] for row in rows] == sorted((row["seconds"] for row in rows),
                                                          reverse=True)


@BOTH_COMPILERS
def test_lines_get_the_time_that_the_program_spent_on_them(setup):
    recording = recorded("three_places", setup)
    lines = {row["line"]: row for row in recording.json("annotate")["lines"]}
    total = seconds(lines.values()) + seconds(lines.values(), "inlined_s")
    true_total = sum(recording.truth[phase] for phase in ("before", "region", "helper"))

    for phase, marker, key in [("before", "before the region", "seconds"),
                               ("region", "in the region", "seconds"),
                               ("helper", "calls the helper", "inlined_s")]:
        assert lines[line_of(SOURCE, marker)][key] / total == pytest.approx(
            recording.truth[phase] / true_total, abs=0.04)


def test_a_region_or_an_inlined_function_can_be_chosen():
    recording = recorded("three_places")
    region = recording.json("annotate", "-s", f"{SOURCE}:{line_of(SOURCE, '/* the region')}")
    helper = recording.json("annotate", "-s", "helper")

    assert region["lines"][0]["line"] == line_of(SOURCE, "in the region")
    assert line_of(SOURCE, "before the region") not in [row["line"] for row in region["lines"]]
    assert helper["lines"][0]["line"] == line_of(SOURCE, "in the helper")
    assert seconds(helper["instructions"]) == pytest.approx(region["inlined_s"], abs=1e-6)


@pytest.mark.any_load
def test_a_name_can_be_spelled_as_in_the_flame_graph_or_the_source():
    recording = recorded("three_places")
    place = f"{SOURCE}:{line_of(SOURCE, '/* the region')}"
    region = recording.json("annotate", "-s", place)
    helper = recording.json("annotate", "-s", "helper")

    assert recording.json("annotate", "-s", f"{region['function']} [parallel {place}]") == region
    assert recording.json("annotate", "-s", "helper(double)") == helper
    assert recording.json("annotate", "-s", "HELPER") == helper


@BOTH_COMPILERS
@pytest.mark.parametrize("mode, kind, hot", [
    ("scattered", "path", {"0x101", "0x102", "0x103", "0x104"}),
    ("branchy_loop", "loop", {"0x101", "0x102"}),
])
def test_scattered_hot_blocks_are_on_the_path_and_cold_ones_are_not(setup, mode, kind, hot):
    recording = recorded(mode, setup)
    annotation = recording.json("annotate")
    [path] = annotation["loops"]
    starts = [int(block["start"], 16) for block in path["blocks"]]
    ends = [int(block["end"], 16) for block in path["blocks"]]

    assert (annotation["function"], path["kind"]) == (mode, kind)
    assert any(end not in starts for end in sorted(ends)[:-1]), "the blocks are not scattered"
    assert blocks_in(json.dumps(annotation["instructions"])) > hot
    assert blocks_in(json.dumps(instructions_on(annotation, path))) == hot
    assert blocks_in(recording.text("annotate", "--asm", "-")) == hot


def test_the_cold_part_is_included():
    instructions = recorded("scattered").json("annotate")["instructions"]
    cold_part = [instruction for instruction in instructions if instruction["cold_part"]]

    assert blocks_in(json.dumps(cold_part)) == {"0x103"}
    assert seconds(cold_part) / seconds(instructions) == pytest.approx(1 / 4, abs=0.12)


@pytest.mark.parametrize("mode, flags, bits, words", [
    ("axpy", (), 128, "vectorised, 128 bits wide"),
    ("axpy", ("-mavx2",), 256, "vectorised, 256 bits wide"),
    ("recurrence", (), 0, "instructions, scalar"),
])
@pytest.mark.any_load
def test_a_loop_is_called_scalar_or_vectorised(mode, flags, bits, words):
    recording = recorded(mode, GCC, flags)
    loop = recording.json("annotate")["loops"][0]

    assert (loop["vector_bits"], loop["cycles_per_iteration"]) == (bits, None)
    assert words in recording.text("annotate")


@pytest.mark.any_load
def test_mca_gives_cycles_and_their_limit():
    require_tool("llvm-mca")
    chain = recorded("recurrence").json("annotate", "--mca=skylake")["loops"][0]
    stream = recorded("axpy").json("annotate", "--mca=skylake")["loops"][0]

    # On Skylake two additions take 4 cycles each, and a division 13 or 14.
    assert chain["cycles_per_iteration"] == pytest.approx(22, abs=1.5)
    assert chain["bottleneck"] == "a chain of dependent instructions"
    assert 1 <= stream["cycles_per_iteration"] <= 2.5
    assert "dependent" not in stream["bottleneck"]
    assert re.search(r"\d cycles per iteration", recorded("axpy").text("annotate", "--mca"))


def test_mca_is_not_misled_by_a_branch_target_marker():
    plain, marked = (recorded("scattered", GCC, flags).json("annotate", "--mca=znver3")["loops"][0]
                     for flags in [(), ("-fcf-protection",)])

    assert marked["cycles_per_iteration"] == pytest.approx(plain["cycles_per_iteration"], rel=0.1)


@pytest.mark.any_load
def test_without_mca_it_says_how_to_get_it():
    result = ompbpf("annotate", "--mca", "--json", recorded("axpy").path, env={"PATH": "/nowhere"})

    assert "apt install llvm" in result.stderr
    assert json.loads(result.stdout)["loops"][0]["cycles_per_iteration"] is None


def test_the_assembly_assembles():
    output = scratch_folder() / "loop.s"
    recorded("scattered").text("annotate", "--asm", output)

    assert "# OSACA-BEGIN" in output.read_text()
    run(["as", output, "-o", output.with_suffix(".o")])


@BOTH_COMPILERS
def test_a_slow_instructions_time_is_on_it_and_on_its_line(setup):
    recording = record_unstolen([setup.build("slow_load.c")], setup, policy="active")
    annotation = check_schema(recording.json("annotate", "-s", "chase"), "annotate")
    line = line_of("slow_load.c", "the slow load")
    cause = max(annotation["instructions"], key=lambda row: row["caused_s"])

    assert annotation["lines"][0]["line"] == cause["line"] == line
    assert annotation["lines"][0]["seconds"] >= 0.8 * annotation["self_s"]
    assert re.search(r"\d% \| +\w+  " + re.escape(cause["text"]),
                     recording.text("annotate", "-s", "chase"))
    assert recording.report["regions"][0]["blame"][0]["line"] == line


def build_from_a_copy(folder):
    source, program = folder / "first" / SOURCE, folder / "program"
    source.parent.mkdir()
    shutil.copy(source_path(SOURCE), source)
    run(["gcc", "-O2", "-g", "-fopenmp", f"-I{PROGRAMS}", source, "-o", program])
    return source, program


@pytest.mark.any_load
def test_a_source_that_the_programs_user_cannot_read_is_not_shown(bpf, user):
    source, program = build_from_a_copy(user.home)
    source.chmod(0o600)
    path = user.home / "ompbpf.data"
    run([user.ompbpf, "record", "-o", path, program, "recurrence", 0.1], env=user.sudo_env)
    text = ompbpf("annotate", path).stdout

    assert "divsd" in text and "/* the division */" not in text
    assert "could not be read during the recording" in " ".join(text.split())


@pytest.mark.any_load
def test_the_profile_alone_is_enough_and_only_unchanged_source_is_shown():
    folder = scratch_folder()
    source, program = build_from_a_copy(folder)
    recording = record([program, "recurrence", 0.1])
    program.unlink()

    def shows_source(*options, saying=""):
        text = recording.text("annotate", *options)
        assert "divsd" in text and saying in " ".join(text.split())
        assert max(map(len, text.splitlines())) <= 100
        return "/* the division */" in text

    assert shows_source()
    moved = source.parent.rename(folder / "second")
    assert not shows_source(saying="--source-dir")
    assert shows_source("--source-dir", moved)
    moved.rename(source.parent)
    source.write_text("\n" + source.read_text())
    assert not shows_source(saying="has changed since the recording")
    source.unlink()
    os.mkfifo(source)
    assert not shows_source(saying="is not here")


@pytest.mark.any_load
def test_a_stripped_program_is_annotated():
    annotation = recorded("axpy", GCC, ("-s",)).json("annotate")

    assert re.fullmatch(r"hot_code\+0x\w+", annotation["function"])
    assert annotation["loops"][0]["vector_bits"] == 128


@pytest.mark.any_load
def test_what_cannot_be_annotated_is_refused():
    path = recorded("axpy").path
    asleep = record(["sleep", 0.02], hz=10).path

    assert "named 'absent'" in ompbpf("annotate", "-s", "absent", path, status=1).stderr
    assert "no code to annotate" in ompbpf("annotate", asleep, status=1).stderr
    ompbpf("annotate", "--asm", path, path, status=1)
    ompbpf("annotate", "--asm", "-", "--json", path, status=2)


def test_merging_adds_up_the_same_code():
    first, second = recorded("recurrence"), record([build(SOURCE), "recurrence", 0.1])
    merged = scratch_folder() / "merged.data"
    ompbpf("merge", "-o", merged, first.path, second.path)
    parts = [each.json("annotate")["instructions"] for each in (first, second)]
    whole = json.loads(ompbpf("annotate", "--json", merged).stdout)["instructions"]

    assert len(whole) == len(parts[0])
    assert seconds(whole) == pytest.approx(seconds(parts[0]) + seconds(parts[1]), abs=1e-6)


@pytest.mark.any_load
def test_page_faults_land_on_the_first_touch_loop(setup):
    recording = record([setup.build(SOURCE), "faults"], setup, options=["-e", "page-faults"])
    first = recording.report["event"]["places"][0]
    faults = recording.folded("event")

    assert (first["function"], first["line"]) == ("touch_first", line_of(SOURCE, "first touch"))
    assert first["count"] == pytest.approx(recording.truth["pages"], rel=0.02)
    assert faults.share("main", re.compile(r"touch_first \[parallel")) > 0.95


@pytest.mark.any_load
def test_a_hardware_event_is_sampled_or_plainly_refused():
    command = [build(SOURCE), "recurrence", 0.1]

    if os.path.exists("/sys/bus/event_source/devices/cpu"):
        places = record(command, options=["-e", "cycles"]).report["event"]["places"]
        assert places[0]["function"] == "recurrence"
    else:
        assert "no hardware counter" in record(command, options=["-e", "cycles"], status=125).stderr
