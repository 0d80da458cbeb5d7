"""Runs the commands and makes the edits of docs/tutorial.md, as the page gives them."""
import re
import shutil

from harness import OMPBPF, PROGRAMS, ROOT, on_a_quiet_machine, run, scratch_folder

# truth.h makes the example leave the evidence that on_a_quiet_machine() needs.
PRELUDE = f"""
sudo() {{ "$@"; }}
ompbpf() {{ "{OMPBPF}" "$@"; }}
gcc() {{ command gcc -D_GNU_SOURCE -include "{PROGRAMS}/truth.h" "$@"; }}
"""


def apply_edit(source, diff):
    before, after = ("".join(line[1:] for line in diff.splitlines(True) if line[0] in marks)
                     for marks in (" -", " +"))
    text = source.read_text()
    assert text.count(before) == 1
    source.write_text(text.replace(before, after))


def steps():
    page = (ROOT / "docs/tutorial.md").read_text()
    return re.findall(r"^```(sh|diff)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def follow_tutorial(env):
    """Returns the folder, and what each block of commands but the last printed."""
    folder = scratch_folder()
    shutil.copy(ROOT / "examples/stars.c", folder)
    outputs = []
    for language, block in steps()[:-1]:
        if language == "diff":
            apply_edit(folder / "stars.c", block)
        else:
            outputs.append(run(["sh", "-ec", PRELUDE + block], cwd=folder, env=env).stdout)
    assert "coordinate" in (folder / "blame.svg").read_text()
    return folder, outputs


def findings(report):
    return set(re.findall(r"^  \d\. (?!unexplained)(.*?)  gain", report, re.MULTILINE))


def test_the_steps_find_both_faults_and_remove_them(bpf):
    folder, (first_run, report, _, first_fix, second_fix) = on_a_quiet_machine(follow_tutorial)
    experiments = run(["sh", "-ec", PRELUDE + steps()[-1][1]], cwd=folder).stdout

    assert findings(report) == findings((ROOT / "docs/tutorial.md").read_text()) != set()
    assert re.search(r" less  barrier\n", first_fix)
    assert re.search(r" less  \[serial\]\n", second_fix)
    assert "count_close_pairs stars.c:52 (was :51)" in second_fix
    assert "Fix first" in second_fix and findings(second_fix) == set()
    assert first_run.splitlines()[0] == first_fix.splitlines()[0] == second_fix.splitlines()[0]
    assert "The best number of threads is" in experiments and "nothing changed" in experiments
