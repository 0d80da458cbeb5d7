"""`make install` and `make uninstall`, and the man page and completions that they install."""
import re

import pytest

from harness import BUILD, ROOT, Terminal, ompbpf, require_tool, run, scratch_folder

pytestmark = pytest.mark.any_load

PREFIX = "/opt/my tools"


def make(goal, stage):
    run(["make", goal, f"BUILD={BUILD.relative_to(ROOT)}", f"DESTDIR={stage}", f"PREFIX={PREFIX}"],
        cwd=ROOT, timeout=600)
    return stage / PREFIX.lstrip("/")


@pytest.fixture(scope="module")
def prefix():
    return make("install", scratch_folder())


def options_of(command):
    """Short and long, but for argp's own. Read from --usage, as the product reads --help."""
    usage = ompbpf(command, "--usage").stdout
    letters = "".join(re.findall(r"\[-([?a-zA-Z]+)[] ]", usage))
    names = {*re.findall(r"\[(--[-a-z]+)", usage), *(f"-{letter}" for letter in letters)}
    return names - {"-?", "--help", "--usage"}


@pytest.fixture(scope="module")
def options():
    commands = re.findall(r"^  ([a-z]+)  ", ompbpf("--help").stdout, re.MULTILINE)
    assert {"record", "run", "report", "flamegraph", "export", "doctor"} <= set(commands)
    return {command: options_of(command) for command in commands}


def test_the_installed_copy_uses_its_own_shims(prefix):
    result = run([prefix / "bin/ompbpf", "run", "--", "printenv", "OMP_TOOL_LIBRARIES"])

    assert result.stdout == f"{prefix}/lib/ompbpf/libompbpf.so\n"
    assert (prefix / "lib/ompbpf/libompbpf-locks.so").is_file()


def test_uninstall_removes_what_was_installed_and_nothing_else():
    stage = scratch_folder()
    neighbour = make("install", stage) / "bin/neighbour"
    neighbour.touch()

    make("uninstall", stage)

    assert [path for path in stage.rglob("*") if path.is_file() or "ompbpf" in path.name] == \
        [neighbour]


def test_the_man_page_has_every_command_and_option(prefix, options):
    page = run([require_tool("man"), "--warnings", "-M", prefix / "share/man", "ompbpf"],
               env={"MANWIDTH": 200})
    sections = dict(re.findall(r"^   ([a-z]+)\n((?:(?:       .*)?\n)+)", page.stdout, re.MULTILINE))

    assert page.stderr == ""
    assert sections.keys() == options.keys()
    for command, names in options.items():
        entries = " ".join(re.findall(r"^       (-.*)", sections[command], re.MULTILINE))
        assert names <= set(re.split("[ ,=[]", entries)), command


def test_the_man_page_splits_no_word(prefix):
    for width in (70, 80, 100):
        page = run([require_tool("man"), "-M", prefix / "share/man", "ompbpf"],
                   env={"MANWIDTH": width})
        assert "max_hold_s" in page.stdout and "\N{HYPHEN}\n" not in page.stdout


def test_help_takes_a_command(options):
    for command in options:
        assert ompbpf("help", command).stdout == ompbpf(command, "--help").stdout


def start_bash(prefix):
    return ["bash", "--norc"], ("bind 'set show-all-if-ambiguous on'; "
                                ". /usr/share/bash-completion/bash_completion; "
                                f". '{prefix}/share/bash-completion/completions/ompbpf'")


def start_zsh(prefix):
    return ["zsh", "-f"], (f"bindkey -e; fpath=('{prefix}/share/zsh/site-functions' $fpath); "
                           "autoload compinit; compinit -uD; unsetopt list_ambiguous")


@pytest.mark.parametrize("start", [start_bash, start_zsh], ids=["bash", "zsh"])
def test_completion_has_every_command_and_option(prefix, options, start):
    shell, commands = start(prefix)
    require_tool(shell[0])
    folder = scratch_folder()
    (folder / "before.data").touch()
    expected = {
        "": options.keys(),
        "export -f ": ["folded", "pprof", "speedscope", "trace", "html"],
        "flamegraph --metric=b": ["blame"],
        "report bef": ["before.data"],
        "record -F 99 -- whoam": ["whoami"],
        **{f"{command} -": names for command, names in options.items()},
    }

    with Terminal(shell, columns=200, rows=60, cwd=folder, env={"HOME": folder}) as terminal:
        terminal.send(f"{commands}; PATH='{prefix}/bin':$PATH", "Enter")
        for number, (typed, words) in enumerate(expected.items()):
            terminal.send("C-u", f"clear; echo case $(({number})):", "Enter")
            terminal.wait_for(f"case {number}:")
            terminal.send(f"ompbpf {typed}", "Tab")
            terminal.wait_for(*words)
