"""Which lock, who held it and where: sampled, and counted by the wrappers."""
import functools
import json
import re

import pytest
from pytest import approx

from harness import (CLANG, CLANG19_SHIM, CLANG_SHIM, GCC, OMPBPF, ROOT, Job, Recording, attach,
                     build, line_of, ompbpf, record, record_unstolen, run, sampler, scratch_folder)
from harness.shims import AT_USUAL_LIMIT, build_unlinked_plugin

EXACT = ["--locks"]
RECORD_LIMIT = 262_144
ROUNDS = sampler.rounds(70)

# By name: its kind, and the start of its holders' names in lock_holders.c.
KINDS = {"critical": ("critical", "critical"), "update": ("critical", "named"),
         "ordered": ("ordered", "ordered"), "atomic": ("atomic", "atomic"),
         "simple": ("omp_lock", "simple"), "nested": ("omp_nest_lock", "nested"),
         "pool.locks[2]": ("mutex", "mutex"), "spinning": ("spinlock", "spin"),
         "shared": ("rwlock", "rwlock")}
PTHREAD_KINDS = {"mutex", "spinlock", "rwlock"}
WAYS = {"clang-shim": (CLANG_SHIM, []), "clang-stacks": (CLANG, []), "gcc": (GCC, []),
        "clang-exact": (CLANG_SHIM, EXACT), "clang19-exact": (CLANG19_SHIM, EXACT),
        "gcc-exact": (GCC, EXACT)}
WAYS = {name: way for name, way in WAYS.items() if way[1] or sampler.distinct(way[:1])}


def named(rows, name):
    found = [row for row in rows if row["name"] == name]
    assert len(found) == 1, f"{len(found)} are named {name}: {[row['name'] for row in rows]}"
    return found[0]


def has(row, **expected):
    return {key: row[key] for key in expected} == expected


def where(place):
    return place["function"], place["line"]


@functools.cache
def holders(way):
    setup, options = WAYS[way]
    recording = record_unstolen(
        [setup.build("lock_holders.c"), ROUNDS], setup, hz=4999, options=options,
        env={"OMP_PROC_BIND": "true"})
    locks = recording.json("locks", "--group")["locks"]
    # libomp has an ordered lock for each team.
    assert all(lock["instances"] == 1 for lock in locks if lock["kind"] != "ordered")
    return recording, locks


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("way", WAYS)
def test_the_wait_is_the_programs_own_and_is_blamed_on_the_long_holder(way, name):
    recording, locks = holders(way)
    kind, prefix = KINDS[name]
    lock = named(locks, name)

    assert lock["kind"] == kind
    assert lock["wait_s"] == approx(recording.truth[name],
                                    abs=0.03 * recording.truth[f"turn {name}"])
    assert lock["spin_s"] + lock["sleep_s"] == approx(lock["wait_s"])
    assert lock["holders"][0]["function"] == f"{prefix}_long"
    assert lock["holders"][0]["seconds"] >= 0.9 * lock["wait_s"]
    assert lock["waiters"][0]["function"] == f"{prefix}_brief"
    assert recording.folded("blame").through(f"{prefix}_long").seconds >= 0.9 * lock["wait_s"]
    assert recording.folded("wait").ending_in(f"[lock {name}]").seconds == \
        approx(lock["wait_s"], rel=0.01)


@pytest.mark.only_bpf("what a thread holds")
@pytest.mark.parametrize("way", WAYS)
def test_what_is_not_known_is_inferred_or_null(way):
    setup, options = WAYS[way]
    for name, (kind, _) in KINDS.items():
        lock = named(holders(way)[1], name)
        listed = bool(options) or (setup.source == "ompt" and kind not in PTHREAD_KINDS)

        assert lock["inferred"] == (not listed and kind != "mutex"), name
        assert lock["holders_from"] == ("shim" if listed else "code"), name
        assert lock["address"] is None or not lock["inferred"], name
        assert lock["acquisitions"] == (
            (2 * ROUNDS + 1) * (2 if name == "nested" else 1) if options else None), name


@pytest.mark.parametrize("way", [way for way in WAYS if way.endswith("exact")])
def test_the_wrappers_measure_each_wait_and_count_regions(way):
    recording, locks = holders(way)

    assert {lock["name"] for lock in locks} == set(KINDS)
    for lock in locks:
        assert lock["measured_wait_s"] == approx(recording.truth[lock["name"]], rel=0.05)
    assert recording.row("regions", function="take_turns")["calls"] == 2 * len(KINDS)


@pytest.mark.only_bpf("which lock of an array is awaited")
def test_who_loses_the_first_race_for_a_lock_waits_for_a_known_holder():
    recording = record([GCC.build("lock_races.c")], GCC, hz=4999, options=EXACT,
                       env={"OMP_PROC_BIND": "true"})
    locks = [lock for lock in recording.json("locks", "--group")["locks"]
             if lock["name"] != "arrivals"]  # the starting line, at which the program spins

    assert named(locks, "fresh[*]")["wait_s"] > 0.95 * sum(lock["wait_s"] for lock in locks)


@pytest.mark.parametrize("setup", [GCC, CLANG_SHIM], ids=["gcc", "clang"])
def test_polling_a_lock_is_a_lock_finding(setup):
    recording = record_unstolen(
        [setup.build("lock_polling.c")], setup, hz=1999, env={"OMP_PROC_BIND": "true"})
    places = {finding["kind"]: where(finding) for finding in recording.json("report")["findings"]}

    assert places["lock"] == ("main", line_of("lock_polling.c", "omp_test_lock"))
    assert "granularity" not in places


def test_a_mutex_is_slept_on_and_a_spinlock_is_not():
    locks = holders("gcc")[1]

    assert named(locks, "pool.locks[2]")["sleep_s"] > named(locks, "pool.locks[2]")["spin_s"]
    assert named(locks, "spinning")["sleep_s"] == 0


@pytest.fixture(scope="module")
def counted():
    return record([build("lock_counts.c", openmp=False)], options=EXACT)


def test_counts_are_exact(counted):
    locks = counted.json("locks")["locks"]
    catalog = named(locks, "catalog")

    assert has(named(locks, "hammered"), acquisitions=60_000, type="normal", protocol="none",
               inconsistent=False, realtime=False, destroyed=False)
    assert has(named(locks, "recursive"), acquisitions=120_000, type="recursive")
    assert has(named(locks, "spinning"), acquisitions=60_000, kind="spinlock")
    assert has(catalog, acquisitions=60_000, type="prefer_writer_nonrecursive")
    assert (catalog["read"]["acquisitions"], catalog["write"]["acquisitions"]) == (45_000, 15_000)
    assert has(named(locks, "early"), acquisitions=1, contended=0, owner_changes=0)
    assert has(named(locks, "given_away"), inconsistent=True)
    assert has(named(locks, "urgent"), acquisitions=2, type="errorcheck", protocol="inherit",
               realtime="realtime" in counted.truth)


def test_waits_and_holds_are_measured(counted):
    handed = named(counted.json("locks")["locks"], "handed")

    assert has(handed, acquisitions=10, contended=5, timeouts=5, owner_changes=9)
    assert handed["hold_s"] == approx(counted.truth["hold"], rel=0.05)
    assert handed["measured_wait_s"] == approx(counted.truth["wait"], rel=0.05)
    assert 0.01 <= handed["max_hold_s"] <= handed["hold_s"] - 0.04


def test_condition_variables_are_counted(counted):
    document = counted.json("locks")
    changed = named(document["condvars"], "changed")

    assert has(changed, waits=3, signals=2, broadcasts=1, unheard=1, contended=2)
    assert changed["wait_s"] == approx(counted.truth["condition"], rel=0.05)
    assert 0.01 <= changed["contended_s"] <= changed["max_wait_s"]
    assert named(document["locks"], "guard")["acquisitions"] == 3 + 3 + 1


def test_a_heap_lock_is_named_by_its_creation_and_a_reused_address_is_a_new_lock(counted):
    line = line_of("lock_counts.c", "creates the queue's lock")
    name = f"from open_queue lock_counts.c:{line}"
    queues = [lock for lock in counted.json("locks", "--sort", "id")["locks"]
              if lock["name"] == name]

    assert [(lock["acquisitions"], lock["destroyed"]) for lock in queues] == \
        [(1, True), (2, True), (3, False)]
    assert len({lock["address"] for lock in queues}) == 1
    assert where(queues[0]["created"]) == ("open_queue", line)
    assert [place["function"] for place in queues[0]["created_stack"]] == \
        ["open_queue", "reuse_address", "main"]
    assert has(named(counted.json("locks", "--group")["locks"], name), instances=3, acquisitions=6)


def test_rows_can_be_sorted_and_left_out(counted):
    def names(*options):
        return [lock["name"] for lock in counted.json("locks", *options)["locks"]]

    assert names("--sort", "acquisitions", "--max", "1") == ["recursive"]
    assert names("--sort", "read.acquisitions")[0] == "catalog"
    assert names("--min", "timeouts=5", "--min", "hold_s=0.05") == ["handed"]
    assert names("--min", "timeouts=6") == []
    assert "more (--all)" in counted.text("locks")
    everything = counted.text("locks", "--all")
    assert len(re.findall(r"^ +#\d+ ", everything, re.M)) == 12 + 1
    assert max(map(len, everything.splitlines())) <= 100


def test_a_time_range_gives_its_own_length(counted):
    assert counted.text("locks", "--time", "0:0.05").splitlines()[0].endswith(" in 50.0 ms")


@pytest.mark.parametrize("option, says", [
    ("--sort=speed", "no column 'speed'"), ("--sort=read.waits", "no column"),
    ("--min=contended", "COLUMN=NUMBER"), ("--min=hold_s=-1", "COLUMN=NUMBER")])
def test_a_bad_column_or_threshold_is_a_usage_error(option, says):
    assert says in ompbpf("locks", option, status=2).stderr


@pytest.mark.parametrize("compiler", ["gcc", "gcc+libomp"])
@pytest.mark.any_load
def test_fortrans_locks_are_counted(compiler):
    recording = record([build("lock_counts.f90", compiler)], options=EXACT)
    counts = {(lock["kind"], lock["name"].split("::")[-1]): lock["acquisitions"]
              for lock in recording.json("locks")["locks"] if lock["kind"] not in PTHREAD_KINDS}

    assert recording.stdout == "50000\n"
    assert counts == {("omp_lock", "simple"): 50_000, ("omp_nest_lock", "nested"): 100_000,
                      ("critical", "summing"): 50_000, ("atomic", "atomic"): 50_000}


def wrappers_program(compiler, level):
    library = build("lock_wrappers.cpp", compiler, [level, "-DLIBRARY", "-shared", "-fPIC"],
                    openmp=False, name="libledger.so")
    return build("lock_wrappers.cpp", compiler, [level, "-DUSER", library], openmp=False)


@pytest.mark.parametrize("options", [[], EXACT], ids=["sampled", "exact"])
@pytest.mark.parametrize("compiler, level", [("gcc", "-O2"), ("clang", "-O2"), ("gcc", "-O0")])
def test_places_skip_the_wrappers_of_a_lock_in_a_shared_library(compiler, level, options):
    recording = record_unstolen([wrappers_program(compiler, level)], options=options)
    locks = recording.json("locks")["locks"]
    lock = named(locks, "ledger.lock")
    finding = recording.row("findings", kind="lock")
    taken = ("update_long", line_of("lock_wrappers.cpp", "takes it long"))

    assert where(lock["holders"][0]) == taken == where(finding)
    assert lock["holders"][0]["seconds"] >= 0.9 * lock["wait_s"]
    assert lock["running"][0]["function"] == "compute"
    assert where(lock["waiters"][0]) == \
        ("update_briefly", line_of("lock_wrappers.cpp", "takes it briefly"))
    assert "ledger.lock" in finding["text"]
    for which in ("first", "second") if options else ():
        line = line_of("lock_wrappers.cpp", f"the {which} at this address")
        assert has(named(locks, f"at reuse_address lock_wrappers.cpp:{line}"), acquisitions=1)


def record_many(live, short_lived):
    recording = record([build("lock_many.c", openmp=False), live, short_lived], options=EXACT)
    assert recording.stdout == "done\n"
    return recording, recording.json("locks", "--group")


@pytest.mark.any_load
def test_programs_that_are_over_between_two_ticks_are_counted_too():
    program = build("lock_many.c", openmp=False)
    recording = record(["sh", "-c", f"{program} 1; {program} 2; {program} 3"], hz=10, options=EXACT)
    locks = recording.json("locks", "--group")["locks"]

    assert has(named(locks, "last"), instances=3, acquisitions=6)
    assert sum(lock["acquisitions"] for lock in locks) == 6 + 1 + 2 + 3


@pytest.mark.any_load
def test_100000_live_locks_leave_room_for_a_million_that_come_and_go():
    recording, document = record_many(100_000, 1_000_000)

    assert sorted((lock["instances"], lock["acquisitions"]) for lock in document["locks"]) == \
        [(1, 2), (100_000, 100_000), (1_000_000, 1_000_000)]
    assert not any("exact counts" in note for note in document["notes"])


@pytest.mark.any_load
def test_past_the_limit_the_overflow_is_counted_and_the_program_runs_on():
    recording, document = record_many(RECORD_LIMIT + 1000, 0)

    assert [lock["acquisitions"] for lock in document["locks"]] == [RECORD_LIMIT]
    assert any("1,002 calls" in note for note in document["notes"])


@pytest.mark.any_load
def test_a_recorded_program_behaves_as_it_does_alone_also_with_jemalloc():
    program = build("lock_behaviour.c", openmp=False)
    env = {"LD_PRELOAD": "/usr/lib/x86_64-linux-gnu/libjemalloc.so.2"}
    recording = record([program], options=EXACT, env=env)

    assert recording.stdout == run([program], env=env).stdout
    assert has(named(recording.json("locks")["locks"], "checked"), type="errorcheck",
               acquisitions=6)


@pytest.mark.any_load
def test_a_program_with_address_sanitizer_accepts_the_wrappers():
    program = build("lock_many.c", flags=["-fsanitize=address"], openmp=False)

    assert has(named(record([program], options=EXACT).json("locks")["locks"], "last"),
               acquisitions=2)


@pytest.mark.any_load
def test_scribbled_records_do_no_harm():
    recording = record([build("lock_scribble.c", flags=[f"-I{ROOT}"], openmp=False)], options=EXACT)

    assert recording.report["complete"]
    assert 0 < len(recording.json("locks")["locks"]) < 5000


def has_samples(path):
    result = ompbpf("report", "--json", path, status=None)
    return result.returncode == 0 and json.loads(result.stdout)["wall_s"] > 0


def test_counts_start_at_the_attach_and_outlast_the_target(bpf):
    path = scratch_folder() / "ompbpf.data"
    with Job([OMPBPF, "run", "--locks", "--", build("lock_on_request.c", openmp=False)]) as job:
        job.wait_for("ready")
        with Job([OMPBPF, "record", "-o", path, "-p", job.pid]) as recorder:
            while not has_samples(path):
                assert recorder.process.poll() is None
            job.finish(input="x" * 7)
            recorder.finish()
    locks = Recording(path).json("locks")["locks"]

    assert [lock["name"] for lock in locks] == ["served"]
    assert has(locks[0], acquisitions=7, max_hold_s=None)
    assert locks[0]["hold_s"] < 0.04


def attach_to_cycle(mode, prefix=(), compiler="gcc"):
    with Job([*prefix, build("lock_cycles.c", compiler), mode]) as job:
        job.wait_for("ready")
        return attach(job.pid, 0.3)


@pytest.mark.parametrize("prefix", [[], [OMPBPF, "run", "--locks", "--"]], ids=["plain", "exact"])
@pytest.mark.any_load
def test_attaching_to_a_deadlock_names_the_cycle(prefix):
    recording = attach_to_cycle("mutexes", prefix)
    (deadlock,) = recording.json("locks")["deadlocks"]
    first, second = deadlock["cycle"]

    def line(function, verb):
        return function, line_of("lock_cycles.c", f"{function} {verb} this")

    assert (first["holder_tid"], second["holder_tid"]) == (second["tid"], first["tid"])
    assert {(step["name"], where(step["waiting"]), where(step["acquired"]))
            for step in deadlock["cycle"]} == {
        ("journal", line("transfer", "wants"), line("audit", "has")),
        ("accounts", line("audit", "wants"), line("transfer", "has"))}
    assert recording.report["deadlocks"] == [deadlock]
    for command in ("locks", "report"):
        assert re.search(r"Deadlock in process \d+\n.*waits in .*\n +for the mutex \w+, which",
                         recording.text(command))


@pytest.mark.any_load
def test_a_cycle_that_a_timeout_will_end_is_no_deadlock():
    document = attach_to_cycle("timed").json("locks")

    assert {lock["name"] for lock in document["locks"]} == {"accounts", "journal"}
    assert document["deadlocks"] == []


@pytest.mark.parametrize("compiler, options", [
    pytest.param("clang", [], marks=pytest.mark.only_bpf("what a thread holds")), ("gcc", EXACT)])
@pytest.mark.any_load
def test_a_lock_held_at_a_barrier_is_a_deadlock(compiler, options):
    recording = attach_to_cycle("barrier", [OMPBPF, "run", *options, "--"], compiler)
    (deadlock,) = recording.json("locks")["deadlocks"]

    assert {(step["kind"], step["name"]) for step in deadlock["cycle"]} == \
        {("omp_lock", "gate"), ("barrier", None)}


@pytest.mark.any_load
@pytest.mark.parametrize("binding", ["lazy", "now"])
@pytest.mark.parametrize("library, runtime", [("early", "early"), ("late", "early"),
                                              ("late", "late")])
def test_a_library_that_was_not_linked_with_its_runtime_is_counted(library, runtime, binding):
    plugin, user = build_unlinked_plugin(binding)
    early = [plugin] * (library == "early") + ["-lgomp"] * (runtime == "early")
    host = build("plugin_host.c", flags=["-Wl,--no-as-needed", *early], openmp=False)
    locks = record([host, user], options=EXACT).json("locks", "--all")["locks"]

    assert named(locks, "critical")["acquisitions"] == 6


@pytest.mark.any_load
def test_counts_go_on_after_all_memory_is_locked_under_the_usual_limit():
    program = build("locked_memory.c", openmp=False)
    recording = record([*AT_USUAL_LIMIT, program, 1, 0, 1000, 10_000], options=EXACT)
    locks = recording.json("locks", "--group")["locks"]

    assert sum(lock["acquisitions"] for lock in locks) == 11_000
