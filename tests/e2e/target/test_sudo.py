"""Under the real sudo, the command starts as it would have from the caller's shell."""
import os
import re

import pytest

from harness import Recording, Terminal, as_sudoer, build, ompbpf, run

pytestmark = pytest.mark.any_load

SETTINGS = """ulimit -s unlimited; ulimit -n 300; ulimit -c 0; umask 002; trap '' HUP USR1
export OMP_NUM_THREADS=1 LD_LIBRARY_PATH=/own/lib MALLOC_TRIM_THRESHOLD_=9 TMPDIR=$PWD HOME=$PWD
export GLIBC_TUNABLES=glibc.malloc.arena_max=2:glibc.malloc.perturb=1 TEXT='a b=c'
PATH=$PWD/bin:/usr/bin:/bin"""
SHOW = """#!/bin/sh
{ id -u; grep -hE "^(Umask|SigIgn|Max)" /proc/self/status /proc/self/limits
  env -u _ -u OMP_TOOL_LIBRARIES; } >"$1"
"""
UNSURE = "sudo's caller could not be read"


@pytest.fixture
def shell(user):
    """Makes a command that runs lines in a shell with SETTINGS. Only its PATH leads to `show`."""
    show = user.home / "bin" / "show"
    show.parent.mkdir()
    show.write_text(SHOW)
    show.chmod(0o755)

    def command(line, allowed="ALL"):
        script = f"cd {user.home}; {SETTINGS}\nshow alone\n{line}\nexit $?"
        return as_sudoer(user, ["sh", "-c", script.replace("RECORD", f"{user.ompbpf} record")],
                         allowed)
    return command


def differences(user):
    """The lines that `show` wrote only under ompbpf, and those that it wrote only alone."""
    recorded, alone = ({" ".join(line.split()) for line in (user.home / name).open()}
                       for name in ("recorded", "alone"))
    return recorded - alone, alone - recorded


def notes(user):
    return " ".join(Recording(user.home / "ompbpf.data").report["notes"])


@pytest.mark.parametrize("way", ["sudo RECORD -- show recorded",
                                 "sudo time RECORD -- show recorded",
                                 "sudo env RECORD -- show recorded",
                                 "sudo sh -c 'RECORD -- show recorded; exit'"])
def test_the_command_has_the_callers_environment_limits_and_umask(user, shell, way):
    run(shell(way))

    assert differences(user) == (set(), set())
    assert "sudo" not in notes(user)


@pytest.mark.parametrize("arguments", ["record", "run"])
def test_a_rule_for_ompbpf_alone_is_enough(user, shell, arguments):
    run(shell(f"sudo {user.ompbpf} {arguments} -- show recorded", allowed=user.ompbpf))

    assert differences(user) == (set(), set())


@pytest.mark.parametrize("way", ["sudo", "sudo time"])
def test_on_a_terminal(user, shell, way):
    with Terminal(shell(f"{way} RECORD -- show recorded; echo status $?; read _")) as tty:
        assert "sudo" not in tty.wait_for("status 0")

    assert differences(user) == (set(), set())


def test_a_caller_who_is_root(user, shell):
    inner = "export OMP_NUM_THREADS=3 PATH=$PWD/bin:$PATH; ulimit -s 999; show alone"
    run(shell(f"sudo sh -c '{inner}; sudo RECORD -- show recorded; exit'"))

    assert differences(user) == (set(), set())


@pytest.mark.parametrize("way", ["sudo {} RECORD -- /bin/sh bin/show recorded",
                                 "sudo env {} RECORD -- /bin/sh bin/show recorded",
                                 "sudo sh -c '{} exec RECORD -- /bin/sh bin/show recorded'"])
def test_what_is_assigned_after_sudo_wins(user, shell, way):
    assignments = {"OMP_NUM_THREADS=5", "PATH=/usr/bin", "USER=root"}
    run(shell(way.format(" ".join(assignments))))

    assert differences(user)[0] == assignments


def test_the_commands_own_arguments_assign_nothing(user, shell):
    run(shell("sudo RECORD -- show recorded PATH=x HOME=y"))

    assert differences(user) == (set(), set())


def test_what_a_script_under_sudo_changes_wins(user, shell):
    (user.home / "job").write_text(f"""export OMP_NUM_THREADS=5 PATH=/first:$PATH:/last
        ulimit -S -s 1024; umask 077; exec {user.ompbpf} record -- show recorded""")
    run(shell("sudo sh job"))

    assert differences(user)[0] == {
        "OMP_NUM_THREADS=5", f"PATH=/first:{user.home}/bin:/usr/bin:/bin:/last", "Umask: 0077",
        "Max stack size 1048576 unlimited bytes"}


def test_in_roots_shell_the_command_has_that_shells_settings(user, shell):
    typed = f"cd {user.home}; export OWN=1; {user.ompbpf} record -- bin/show recorded\n"
    run(shell("sudo -i"), input=typed)

    gained, lost = differences(user)
    assert "OWN=1" in gained and "OMP_NUM_THREADS=1" in lost and str(user.uid) not in lost
    assert "sudo" not in notes(user)


def test_the_recorder_takes_on_nothing_of_the_callers(user, shell):
    result = run(shell("OMPBPF_DEBUG=1 sudo RECORD -- sh -c 'cat /proc/$PPID/limits "
                       "/proc/$PPID/status'", user.ompbpf))

    assert re.search(r"Max stack size +\d", result.stdout)
    assert re.search(r"Umask:\s0022", result.stdout)
    assert "libbpf" not in result.stderr


def test_the_callers_tool_preloads_and_rank_count(user, shell):
    tool = user.copy(build("empty_tool.c", "clang", ["-shared", "-fPIC"], openmp=False))
    settings = f"OMP_TOOL_LIBRARIES={tool} LD_PRELOAD=libm.so.6 PMI_RANK=7"
    result = run(shell(f"{settings} sudo RECORD --locks -o %r.data -- printenv LD_PRELOAD"))

    assert re.fullmatch(r"libm.so.6:\S+/libompbpf-locks.so\n", result.stdout)
    assert f"(OMP_TOOL_LIBRARIES={tool}) stays in place" in result.stderr
    assert (user.home / "7.data").exists()


def test_a_limit_that_a_subshell_set_stays(user, shell):
    run(shell("(ulimit -t 999; exec sudo RECORD -- show recorded)"))

    assert differences(user)[0] == {"Max cpu time 999 999 seconds"}


def test_core_files_stay_on_or_the_profile_says_why_not(user, shell):
    can_raise = run(["sh", "-c", "ulimit -c 0; ulimit -c 1"], status=None).returncode == 0
    script = f"cd {user.home}; ulimit -c 77; sudo {user.ompbpf} record -- sh -c 'ulimit -c'; exit"

    assert run(as_sudoer(user, ["sh", "-c", script])).stdout == ("77\n" if can_raise else "0\n")
    assert ("could not be restored" in notes(user)) != can_raise


def test_after_exec_sudo_the_limits_are_said_to_be_unknown(user, shell):
    result = run(shell("exec sudo RECORD -- show recorded"))

    assert not any("=" in line for lines in differences(user) for line in lines)
    assert f"limits and umask of {UNSURE}" in notes(user)
    assert "limits and umask" in result.stderr


def test_the_doctor_says_whether_the_callers_settings_can_be_had(user, shell):
    assert "sudo" not in run(shell(f"sudo {user.ompbpf} doctor")).stdout
    assert "note  sudo" in run(shell(f"exec sudo {user.ompbpf} doctor")).stdout


def test_one_users_environment_does_not_go_to_another(user, shell):
    result = run(shell("chmod 777 .; sudo env SUDO_UID=1 RECORD -- sh -c 'id -u; echo $TEXT'"))

    assert result.stdout == "1\n\n"
    assert f"environment and limits of {UNSURE}" in notes(user)


def test_another_user_than_root_is_told_what_is_missing(user, shell):
    result = run(shell(f"sudo -u daemon {user.ompbpf} run -- sh -c 'id -un; echo $TEXT'"))

    assert result.stdout == "daemon\n\n"
    assert UNSURE in result.stderr


def test_without_a_sudo_above_the_account_is_still_the_callers(bpf, user):
    script = "id -u; id -G; echo $USER; grep CapPrm /proc/self/status; touch made"
    result = ompbpf("record", "--", "sh", "-c", script, cwd=user.home, env=user.sudo_env)

    assert result.stdout.split() == [str(user.uid), str(user.gid), user.name, "CapPrm:", "0" * 16]
    assert {path.name: path.stat().st_uid for path in user.home.iterdir()} == \
        {"made": user.uid, "ompbpf.data": user.uid}
    assert UNSURE in notes(user)


def test_the_advice_to_use_sudo_can_be_pasted(user, shell):
    command = "ompbpf record --sampler bpf -- touch \"it's here\""
    refusal = run(shell(f"PATH=$PATH:{user.ompbpf.parent} {command}"), status=125)
    run(shell(re.search("sudo /.*", refusal.stderr)[0], user.ompbpf))

    assert "it's here" in os.listdir(user.home)
