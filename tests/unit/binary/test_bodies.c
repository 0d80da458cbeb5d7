/* Bodies get their kind, source function and pragma, however the program was built. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "tests/unit/support/binaries.h"
#include "tests/unit/support/scratch.h"

#define MAX_FRAMES 16
/* A shared library may leave undefined what libomp 14 lacks. */
#define CLANG_19(flags) ("clang-19 -shared -fPIC -L\"$(llvm-config --libdir)\" " flags)
#define FLANG(flags) ("flang-new-19 -L\"$(llvm-config --libdir)\" " flags)

enum knowledge {
    KNOWS_LINES,
    KNOWS_NAMES,
};

static GHashTable *new_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static char *expected_bodies(const char *source, enum knowledge knowledge)
{
    g_autoptr(GRegex) marker = g_regex_new("omp .*/\\* (\\w+ in .*) \\*/", 0, 0, NULL);
    g_auto(GStrv) lines = program_lines(source);
    g_autoptr(GHashTable) bodies = new_set();

    for (unsigned i = 0; lines[i]; i++) {
        g_auto(GStrv) parts = g_regex_split(marker, lines[i], 0);

        if (g_strv_length(parts) > 1)
            g_hash_table_add(
                bodies, g_strdup_printf("%s:%u", parts[1], knowledge == KNOWS_LINES ? i + 1 : 0));
    }
    return sorted_lines(bodies);
}

/* The report merges by these, so a function must have them alike wherever its code is. */
static void check_frame(const struct source_frame *frame, GHashTable *declarations)
{
    g_autofree char *declaration = g_strdup_printf("%s:%u", frame->file, frame->function_line);
    const char *known = g_hash_table_lookup(declarations, frame->function);

    if (g_regex_match_simple("omp_outlined|_omp_fn|omp_task_entry|_debug__|^_[ZQ]|_MOD_|"
                             "\\.(cold|constprop|isra|part|lto_priv|omp)",
                             frame->function, 0, 0))
        fail_msg("%s is no name of the source's", frame->function);
    if (known)
        assert_string_equal(declaration, known);
    else
        g_hash_table_insert(declarations, (void *)frame->function, g_steal_pointer(&declaration));
}

static char *found_bodies(struct module *module)
{
    g_autoptr(GArray) addresses = all_instructions(module);
    g_autoptr(GHashTable) bodies = new_set();
    g_autoptr(GHashTable) declarations =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    struct source_frame frames[MAX_FRAMES];

    for (guint i = 0; i < addresses->len; i++) {
        if (module_role(module, address_at(addresses, i)) != CODE_PROGRAM)
            continue;
        for (size_t at = symbols_resolve(module, address_at(addresses, i), frames, MAX_FRAMES);
             at--;) {
            const struct body *body = frames[at].body;

            check_frame(&frames[at], declarations);
            if (body)
                g_hash_table_add(bodies,
                                 g_strdup_printf("%s in %s:%u",
                                                 body->kind == BODY_TASK ? "task" : "parallel",
                                                 body->function, body->pragma_line));
        }
    }
    return sorted_lines(bodies);
}

static void check_builds(const char *source, enum knowledge knowledge, const char *const *builds)
{
    g_autofree char *expected = expected_bodies(source, knowledge);

    for (; *builds; builds++) {
        g_auto(GStrv) steps = g_strsplit(*builds, ";", 2);

        shell("rm -rf -- *; %s -fopenmp \"$PROGRAMS/%s\" -o program; %s", steps[0], source,
              steps[1] ?: "");
        g_autoptr(Module) module = open_module("program");
        g_autofree char *found = found_bodies(module);
        if (strcmp(found, expected) != 0)
            fail_msg("built by %s, it has\n%sand not\n%s", *builds, found, expected);
    }
}

#define CHECK_BUILDS(source, knowledge, ...) \
    check_builds(source, knowledge, (const char *[]){__VA_ARGS__, NULL})

static void gcc_builds(void **state G_GNUC_UNUSED)
{
    CHECK_BUILDS("bodies.c", KNOWS_LINES, "gcc -g -O2", "gcc -g -O0", "gcc -g -O3 -flto",
                 "gcc -g -Os -fno-pie -no-pie", "gcc -g -O2 -fno-plt", "gcc -g -O2 -static",
                 "gcc -g -O2 -fcf-protection -Wl,-z,ibtplt", "gcc -g -O2 -shared -fPIC",
                 "gcc -g1 -O2", "gcc -g -O2 -ffunction-sections -Wl,--gc-sections -fuse-ld=gold");
}

static void clang_builds(void **state G_GNUC_UNUSED)
{
    CHECK_BUILDS("bodies.c", KNOWS_LINES, "clang -g -O2", "clang -g -O0",
                 "clang -g -O2 -flto -fuse-ld=lld", "clang -g -O2 -fno-pie -no-pie",
                 "clang -g -O2 -fno-plt", "clang -g -O2 -shared -fPIC", CLANG_19("-g -O2"),
                 CLANG_19("-g -O0"));
}

static void kinds_of_debug_information(void **state G_GNUC_UNUSED)
{
    const char *separated = "gcc -O2 -g; objcopy --only-keep-debug program debug;"
                            "objcopy -S --add-gnu-debuglink=debug program";

    CHECK_BUILDS("bodies.c", KNOWS_LINES, "gcc -O2 -gdwarf-4", "clang -O2 -gdwarf-4",
                 "gcc -O2 -g -gz", "gcc -O2 -g -gz=zlib-gnu", "gcc -O2 -g -gsplit-dwarf",
                 "gcc -O2 -gdwarf-4 -gsplit-dwarf", "clang -O2 -g -gsplit-dwarf",
                 "clang -O2 -gline-tables-only",
                 "gcc -O2 -g; cp program twin; dwz -m shared program twin", separated);
}

#define DWZ_5 "; cp program twin; dwz --dwarf-5 -m shared program twin"
#define ZSTD(files) "; for file in " files "; do objcopy --compress-debug-sections=zstd $file; done"

static void shared_and_compressed_dwarf(void **state G_GNUC_UNUSED)
{
    CHECK_BUILDS("bodies.c", KNOWS_LINES, "gcc -O2 -g" DWZ_5, "gcc -O2 -gdwarf-4" DWZ_5,
                 "gcc -O2 -g -Wl,--compress-debug-sections=zstd",
                 "gcc -O2 -g -gsplit-dwarf" ZSTD("program *.dwo"));
    CHECK_BUILDS("bodies.cpp", KNOWS_LINES, "g++ -O2 -g" DWZ_5 ZSTD("program shared"));
}

static void cpp_builds(void **state G_GNUC_UNUSED)
{
    CHECK_BUILDS("bodies.cpp", KNOWS_LINES, "g++ -g -O2", "g++ -g -O0", "g++ -g -O2 -flto",
                 "clang++ -g -O2", "clang++ -g -O0", CLANG_19("--driver-mode=g++ -g -O2"));
}

static void fortran_builds(void **state G_GNUC_UNUSED)
{
    CHECK_BUILDS("bodies.f90", KNOWS_LINES, "gfortran -g -O2", "gfortran -g -O0",
                 "gfortran -g -O2 -flto");
}

static void flang_builds(void **state G_GNUC_UNUSED)
{
    CHECK_BUILDS("flang_bodies.f90", KNOWS_LINES, FLANG("-g -O2"), FLANG("-g -O0"),
                 FLANG("-g -O2; strip -g program"));
}

static void symbols_alone_give_the_function(void **state G_GNUC_UNUSED)
{
    CHECK_BUILDS("bodies.c", KNOWS_NAMES, "gcc -O2 -Dalways_inline=used",
                 "clang -O2 -Dalways_inline=noinline");
}

static const struct body *forked_body(struct module *module, const char *function)
{
    g_autoptr(GArray) calls = all_calls(module);
    uint64_t start;
    uint64_t end;

    assert_true(module_function(module, address_of(module, function), &start, &end));
    for (guint i = 0; i < calls->len; i++) {
        const struct call *call = call_at(calls, i);

        if (call->body && call->address >= start && call->address < end)
            return call->body;
    }
    fail_msg("%s forks nothing", function);
    return NULL;
}

static void stripped_files_keep_their_bodies(void **state G_GNUC_UNUSED)
{
    static const char *const compilers[] = {"gcc", "clang"};

    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        shell("%s -O2 -fopenmp -Wl,--export-dynamic-symbol=nested \"$PROGRAMS/bodies.c\" -o whole;"
              "strip whole -o program",
              compilers[i]);
        g_autoptr(Module) whole = open_module("whole");
        g_autoptr(Module) stripped = open_module("program");
        g_autofree char *found = found_bodies(stripped);
        g_autofree char *unnamed =
            g_strdup_printf("program+0x%" G_GINT64_MODIFIER "x", address_of(whole, "reduces"));
        struct source_frame frame;

        assert_non_null(strstr(found, "task in nested:0"));
        symbols_resolve(stripped, forked_body(whole, "reduces")->address + 1, &frame, 1);
        assert_int_equal(frame.body->address, forked_body(whole, "reduces")->address);
        assert_string_equal(frame.function, unnamed);
    }
}

static void clangs_locations_survive_stripping(void **state G_GNUC_UNUSED)
{
    shell("clang -O2 -g -fopenmp \"$PROGRAMS/bodies.c\" -o program; strip program");
    g_autoptr(Module) module = open_module("program");
    g_autofree char *found = found_bodies(module);
    g_autofree char *expected = expected_bodies("bodies.c", KNOWS_LINES);

    assert_string_equal(found, expected);
}

static void the_last_line_of_the_function_before_is_not_the_pragma(void **state G_GNUC_UNUSED)
{
    shell("g++ -O2 -g -fopenmp -falign-functions=1 -fno-reorder-blocks-and-partition "
          "\"$PROGRAMS/after_throw.cpp\" -o program");
    g_autoptr(Module) module = open_module("program");

    assert_int_equal(forked_body(module, "main")->pragma_line,
                     program_line("after_throw.cpp", "omp parallel"));
}

static void a_tail_call_leads_back_to_its_body(void **state G_GNUC_UNUSED)
{
    shell("gcc -O2 -g -fopenmp \"$PROGRAMS/bodies.c\" -o whole; strip whole -o program");
    g_autoptr(Module) whole = open_module("whole");
    g_autoptr(Module) stripped = open_module("program");
    uint64_t step = address_of(whole, "step");

    assert_string_equal(symbols_body_jumping_to(whole, step, BODY_PARALLEL)->function,
                        "only_a_tail_call");
    assert_null(symbols_body_jumping_to(whole, step, BODY_TASK));
    assert_non_null(symbols_body_jumping_to(stripped, step, BODY_PARALLEL));
    assert_null(symbols_assume_body(stripped, step, BODY_PARALLEL));
    assert_null(symbols_assume_body(whole, address_of(whole, "locks"), BODY_TASK));
    assert_int_equal(
        symbols_assume_body(stripped, address_of(whole, "locks") + 1, BODY_TASK)->address,
        address_of(whole, "locks"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(gcc_builds),
        SCRATCH_TEST(clang_builds),
        SCRATCH_TEST(kinds_of_debug_information),
        SCRATCH_TEST(shared_and_compressed_dwarf),
        SCRATCH_TEST(cpp_builds),
        SCRATCH_TEST(the_last_line_of_the_function_before_is_not_the_pragma),
        SCRATCH_TEST(fortran_builds),
        SCRATCH_TEST(flang_builds),
        SCRATCH_TEST(symbols_alone_give_the_function),
        SCRATCH_TEST(stripped_files_keep_their_bodies),
        SCRATCH_TEST(clangs_locations_survive_stripping),
        SCRATCH_TEST(a_tail_call_leads_back_to_its_body),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
