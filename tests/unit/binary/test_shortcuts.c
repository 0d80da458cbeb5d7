/* Each quick way of reading a file, against the thorough way. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "binary/code/callee.h"
#include "binary/code/fork_sites.h"
#include "binary/code/references.h"
#include "binary/module_private.h"
#include "binary/symbols/names.h"
#include "binary/unwind/unwind_rows.h"
#include "tests/unit/support/binaries.h"
#include "tests/unit/support/scratch.h"

static void a_call_is_read_only_where_one_ends(void **state G_GNUC_UNUSED)
{
    g_autoptr(Module) libc = open_library("libc.so.6");
    g_autoptr(GArray) instructions = all_instructions(libc);

    for (guint i = 0; i < instructions->len; i++) {
        const struct code *code = code_of_function(libc, address_at(instructions, i));
        struct call call;
        uint32_t index;

        assert_true(code_find(code, address_at(instructions, i), &index));
        const struct instruction *instruction = code_instruction(code, index);
        assert_int_equal(calls_decode(libc, instruction->range.end, &call),
                         instruction->flow == FLOW_CALL);
        if (instruction->flow == FLOW_CALL)
            assert_int_equal(call.target, callee_of(libc, code, index).address);
    }
}

static bool has_reference_in(GArray *references, struct range instruction)
{
    for (guint i = 0; i < references->len; i++) {
        if (range_holds(&instruction, address_at(references, i)))
            return true;
    }
    return false;
}

static void the_search_finds_every_call_and_jump(void **state G_GNUC_UNUSED)
{
    static const char *const names[] = {"abort", "__stack_chk_fail", "__lll_lock_wake_private"};
    g_autoptr(Module) libc = open_library("libc.so.6");
    g_autoptr(GArray) instructions = all_instructions(libc);
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) references = g_array_new(false, false, sizeof(uint64_t));
    struct range text = {address_at(instructions, 0),
                         address_at(instructions, instructions->len - 1)};
    unsigned found = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_array_append_vals(targets, &(uint64_t){address_of(libc, names[i])}, 1);
    references_find(libc, text, targets, references);
    for (guint i = 0; i < instructions->len; i++) {
        const struct code *code = code_of_function(libc, address_at(instructions, i));
        uint32_t index;

        assert_true(code_find(code, address_at(instructions, i), &index));
        if (!references_has_target(targets, code_instruction(code, index)->target))
            continue;
        assert_true(has_reference_in(references, code_instruction(code, index)->range));
        found++;
    }
    assert_in_range(references->len, found, found + found / 10);
    assert_true(found > 100);
}

static void exports_are_found_with_either_hash_table(void **state G_GNUC_UNUSED)
{
    static const char *const styles[] = {"gnu", "sysv"};

    for (size_t i = 0; i < G_N_ELEMENTS(styles); i++) {
        shell("gcc -O2 -fopenmp \"$PROGRAMS/bodies.c\" -rdynamic -Wl,--hash-style=%s -o program",
              styles[i]);
        g_autoptr(Module) module = open_module("program");

        assert_int_equal(module_find_export(module, "main"), address_of(module, "main"));
        assert_int_equal(module_find_export(module, "pool"), address_of(module, "pool"));
        assert_int_equal(module_find_export(module, "mai"), 0);
        assert_int_equal(module_find_export(module, "GOMP_parallel"), 0);
        assert_int_equal(module_find_export(module, "frame_dummy"), 0);
    }
}

static void each_body_has_the_sites_that_the_whole_search_finds(void **state G_GNUC_UNUSED)
{
    static const char *const compilers[] = {"gcc -fPIC -shared -fno-plt", "gcc -no-pie -fno-pie",
                                            "clang"};

    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        shell("%s -O2 -s -fopenmp \"$PROGRAMS/bodies.c\" -o program", compilers[i]);
        g_autoptr(Module) whole = open_module("program");
        g_autoptr(Module) asked = open_module("program");
        GArray *all = fork_sites_all(whole);
        size_t count;

        assert_true(all->len > 5);
        for (guint first = 0; first < all->len; first += count) {
            const struct fork_site *expected = &g_array_index(all, struct fork_site, first);
            const struct fork_site *sites = fork_sites_of(asked, expected->body, &count);

            assert_in_range(count, 1, all->len - first);
            for (size_t at = 0; at < count; at++)
                assert_int_equal(sites[at].call, expected[at].call);
        }
    }
}

static void every_function_is_found_by_its_name(void **state G_GNUC_UNUSED)
{
    g_autoptr(Module) library = open_library("libstdc++.so.6");
    const struct elf_symbols *table = module_symbols(library);

    assert_true(table->functions->len > 1000);
    for (guint i = 0; i < table->functions->len; i++) {
        const struct symbol *symbol = &g_array_index(table->functions, struct symbol, i);

        assert_int_equal(elf_symbols_function(table, symbol->name, symbol)->index, symbol->index);
    }
    assert_null(elf_symbols_function(table, "_ZNSo5flush", NULL));
}

static void a_library_that_is_only_mapped_stays_unread(void **state G_GNUC_UNUSED)
{
    g_autoptr(Module) libm = open_library("libm.so.6");
    g_autoptr(Module) gnu = open_library("libgomp.so.1");
    g_autoptr(Module) llvm = open_library("libomp.so.5");

    assert_false(module_may_run_openmp(libm));
    assert_true(module_may_run_openmp(gnu));
    assert_true(module_may_run_openmp(llvm));
}

static void rows_are_the_same_from_each_kind_of_table(void **state G_GNUC_UNUSED)
{
    static const char *const flags[] = {"-Wl,--no-eh-frame-hdr",
                                        "-g -gz -fno-asynchronous-unwind-tables"};

    shell("gcc -O2 -pthread \"$PROGRAMS/single_stepped.c\" -o indexed");
    g_autoptr(Module) indexed = open_module("indexed");
    uint64_t page = address_of(indexed, "main") & -UNWIND_PAGE_SIZE;
    size_t expected_count;
    const struct unwind_row *expected = unwind_rows(indexed, page, &expected_count);

    assert_true(expected_count > 20);
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        shell("gcc -O2 -pthread %s \"$PROGRAMS/single_stepped.c\" -o program", flags[i]);
        g_autoptr(Module) module = open_module("program");
        size_t count;
        const struct unwind_row *rows = unwind_rows(module, page, &count);

        assert_int_equal(count, expected_count);
        assert_memory_equal(rows, expected, count * sizeof(*rows));
    }
}

static void patterns_match_as_with_glib(void **state G_GNUC_UNUSED)
{
    static const char *const patterns[] = {"",     "*",     "ab",  "a*", "*b",
                                           "a*b*", "*ab*b", "a??", "**a"};
    static const char *const names[] = {"", "a", "ab", "aab", "abab", "abba", "ba", "aabb"};

    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(names); j++)
            assert_int_equal(name_matches(names[j], patterns[i]),
                             g_pattern_match_simple(patterns[i], names[j]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_is_read_only_where_one_ends),
        cmocka_unit_test(the_search_finds_every_call_and_jump),
        SCRATCH_TEST(exports_are_found_with_either_hash_table),
        SCRATCH_TEST(each_body_has_the_sites_that_the_whole_search_finds),
        cmocka_unit_test(every_function_is_found_by_its_name),
        cmocka_unit_test(a_library_that_is_only_mapped_stays_unread),
        SCRATCH_TEST(rows_are_the_same_from_each_kind_of_table),
        cmocka_unit_test(patterns_match_as_with_glib),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
