/* Constructs get their kind, schedule, chunk and line, however the program was built. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "binary/code/arguments.h"
#include "binary/constructs/constructs.h"
#include "query/constructs.h"
#include "tests/unit/support/binaries.h"
#include "tests/unit/support/scratch.h"

#define C_SOURCE "worksharing.c"

static struct module *build(const char *compiler, const char *source)
{
    shell("%s -fopenmp -c -fPIC \"$PROGRAMS/%s\" -o built.o && gcc -shared built.o -o built.so",
          compiler, source);
    return open_module("built.so");
}

static char *expected_constructs(const char *source)
{
    g_autoptr(GRegex) marker = g_regex_new("omp .*/\\* (.*) \\*/", G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GHashTable) constructs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) lines = program_lines(source);

    for (unsigned i = 0; lines[i]; i++) {
        g_auto(GStrv) parts = g_regex_split(marker, lines[i], 0);

        if (g_strv_length(parts) > 1)
            g_hash_table_add(constructs, g_strdup_printf("%3u %s", i + 1, parts[1]));
    }
    return sorted_lines(constructs);
}

static char *describe(const struct construct *construct)
{
    return construct_description(&(struct frame){
        .construct = construct->kind, .schedule = construct->schedule, .chunk = construct->chunk});
}

static char *found_constructs(struct module *module)
{
    g_autoptr(GHashTable) constructs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) addresses = all_instructions(module);

    for (guint i = 0; i < addresses->len; i++) {
        const struct construct_set *set = constructs_at(module, address_at(addresses, i));

        for (size_t member = 0; set && member < set->count; member++) {
            g_autofree char *description = describe(set->members[member]);

            g_hash_table_add(constructs, g_strdup_printf("%3u %s", set->members[member]->place.line,
                                                         description));
        }
    }
    return sorted_lines(constructs);
}

typedef void statement_check(const struct construct *construct, uint32_t directive_line,
                             void *data);

static void check_statements(struct module *module, statement_check *check, void *data)
{
    g_autoptr(GArray) calls = all_calls(module);
    unsigned checked = 0;

    for (guint i = 0; i < calls->len; i++) {
        uint64_t address = call_at(calls, i)->address;
        const struct code *code = code_of_function(module, address);
        const struct construct_set *set = constructs_at(module, address);
        uint32_t index;

        if (g_strcmp0(call_at(calls, i)->callee, "within") || !code_find(code, address, &index))
            continue;
        assert_non_null(set);
        assert_int_equal(set->count, 1);
        check(set->members[0], decode_constant_argument(module, code, index, 0), data);
        checked++;
    }
    assert_in_range(checked, 12, UINT_MAX);
}

static void is_at_directive(const struct construct *construct, uint32_t line,
                            void *data G_GNUC_UNUSED)
{
    assert_int_equal(construct->place.line, line);
}

static void check_build(const char *compiler, const char *source)
{
    g_autoptr(Module) module = build(compiler, source);
    g_autofree char *expected = expected_constructs(source);
    g_autofree char *found = found_constructs(module);

    print_message("%s\n", compiler);
    assert_string_equal(found, expected);
    if (g_str_equal(source, C_SOURCE))
        check_statements(module, is_at_directive, NULL);
}

static void gcc_builds(void **state G_GNUC_UNUSED)
{
    check_build("gcc -g -O0", C_SOURCE);
    check_build("gcc -g -O2", C_SOURCE);
    check_build("gcc -g -Os -fno-plt", C_SOURCE);
    check_build("gcc -g -O3 -march=skylake-avx512 -funroll-loops", C_SOURCE);
}

static void clang_builds(void **state G_GNUC_UNUSED)
{
    check_build("clang -g -O0", C_SOURCE);
    check_build("clang -g -O2", C_SOURCE);
    check_build(
        "clang-19 -g -O3 -march=haswell -idirafter \"$(clang -print-resource-dir)/include\"",
        C_SOURCE);
}

static void fortran_builds(void **state G_GNUC_UNUSED)
{
    check_build("gfortran -g -O0", "worksharing.f90");
    check_build("gfortran -g -O2 -fcheck=bounds", "worksharing.f90");
    check_build("gfortran -g -O3 -march=haswell -funroll-loops", "worksharing.f90");
}

static void is_below_directive(const struct construct *construct, uint32_t line,
                               void *data G_GNUC_UNUSED)
{
    /* A loop that was inlined looks like a loop around an inlined call. */
    if (line == program_line(C_SOURCE, "void inlined(") + 2)
        assert_int_equal(construct->place.line, program_line(C_SOURCE, " inlined(count);"));
    else
        assert_in_range(construct->place.line, line, line + 5);
}

static void without_the_source_gcc_gives_a_line_of_the_construct(void **state G_GNUC_UNUSED)
{
    g_autoptr(Module) module = build("gcc -g -O2 -fdebug-prefix-map=\"$PROGRAMS\"=/gone", C_SOURCE);

    check_statements(module, is_below_directive, NULL);
}

/* A construct's kind is as its directive's comment has it, and no other directive shares it. */
static void is_the_directives_own(const struct construct *construct, uint32_t line, void *lines_of)
{
    g_auto(GStrv) lines = program_lines(C_SOURCE);
    g_autofree char *description = describe(construct);
    g_autofree char *comment = g_strconcat("/* ", description, NULL);
    void *known = g_hash_table_lookup(lines_of, construct);

    assert_non_null(strstr(lines[line - 1], comment));
    /* Nothing in gcc's code need separate a loop with nowait from the next. */
    if (strstr(lines[line - 1], "nowait"))
        return;
    assert_true(!known || GPOINTER_TO_UINT(known) == line);
    g_hash_table_insert(lines_of, (void *)construct, GUINT_TO_POINTER(line));
}

static void without_lines_constructs_are_still_told_apart(void **state G_GNUC_UNUSED)
{
    static const char *const compilers[] = {"gcc -O2", "gcc -O3 -funroll-loops", "clang -O2"};

    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        g_autoptr(GHashTable) lines_of = g_hash_table_new(NULL, NULL);

        module_free(build(compilers[i], C_SOURCE));
        shell("strip built.so");

        g_autoptr(Module) module = open_module("built.so");
        check_statements(module, is_the_directives_own, lines_of);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(gcc_builds),
        SCRATCH_TEST(clang_builds),
        SCRATCH_TEST(fortran_builds),
        SCRATCH_TEST(without_the_source_gcc_gives_a_line_of_the_construct),
        SCRATCH_TEST(without_lines_constructs_are_still_told_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
