/* Addresses from registers, disassembly, and hot paths, on assembled code. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "annotate/hot_paths.h"
#include "binary/code/accesses.h"
#include "profile/hot_code.h"
#include "tests/unit/support/binaries.h"
#include "tests/unit/support/made_up.h"
#include "tests/unit/support/scratch.h"

#define IP 0x500000
#define RDI 0x10000
#define RSI 3

/* The function f, and a variable x. */
static struct module *assemble(const char *instructions)
{
    g_autofree char *text = g_strdup_printf(ARCH_ASSEMBLY_HEADER "\n.type f, @function\nf: %s\n"
                                                                 ".size f, . - f\n.lcomm x, 8\n",
                                            instructions);

    assert_true(g_file_set_contents("f.s", text, -1, NULL));
    shell("as f.s -o f.o; ld -shared f.o -o library");
    return open_module("library");
}

static uint64_t instruction_address(struct module *module, unsigned index)
{
    return code_instruction(code_of_function(module, address_of(module, "f")), index)->range.start;
}

static void an_access_is_worked_out_from_intact_registers(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *code; /* the thread has stopped before the second instruction */
        uint64_t address;
        unsigned size;
        bool writes;
    } cases[] = {
        {"lock inc dword ptr [rdi+rsi*4+16]; ret", RDI + RSI * 4 + 16, 4, true},
        {"mov rax, [rdi]; mov [rsi], rax", RDI, 8, false},
        {"mov rax, [rdi]; add rax, 1; mov [rdi], rax", RDI, 8, true},
        {"mov rax, [rdi]; add rdi, 8; mov [rdi], rax", RDI, 8, false},
        {"mov rdi, [rdi]; vmovups [rdi+32], ymm0", RDI + 32, 32, true},
        {"mov rdi, [rdi]; ret", 0, 0, false},
        {"inc qword ptr [rdi]; 1: dec eax; jnz 1b", 0, 0, false},
        {"inc qword ptr fs:[rdi]; mov [rsp+8], rax", 0, 0, false},
        {"lea rax, [rdi]; nop dword ptr [rdi]", 0, 0, false},
    };
    struct unwind_registers registers = {.value = {[UNWIND_RDI] = RDI, [UNWIND_RSI] = RSI}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Module) module = assemble(cases[i].code);
        struct access access = access_at(module, instruction_address(module, 1));

        assert_int_equal(access.size, cases[i].size);
        assert_int_equal(access.writes, cases[i].writes);
        assert_true(!access.size || access_address(&access, &registers) == cases[i].address);
    }
}

static void a_global_moves_with_its_code(void **state G_GNUC_UNUSED)
{
    g_autoptr(Module) module = assemble("mov rax, [rip+x]; inc rax; mov [rip+x], rax");
    uint64_t stopped = instruction_address(module, 1);
    struct access access = access_at(module, stopped);

    assert_true(access.writes);
    assert_int_equal(access_address(&access, &(struct unwind_registers){.ip = IP}),
                     IP - stopped + address_of(module, "x"));
}

static void add_instructions(GHashTable *texts, const char *library)
{
    g_autoptr(Module) module = open_library(library);
    g_autoptr(GArray) addresses = all_instructions(module);

    for (guint i = 0; i < addresses->len; i++) {
        size_t size = 15;
        const uint8_t *bytes = module_bytes(module, address_at(addresses, i), &size);
        struct disassembly disassembly = disassemble(bytes, size, address_at(addresses, i));

        if (*disassembly.text != 'j' && !g_str_has_prefix(disassembly.text, "call"))
            g_hash_table_add(texts, g_strdup(disassembly.text));
    }
}

/* Between them these use x87, SSE, AVX and AVX-512. */
static void both_assemblers_accept_the_disassembly(void **state G_GNUC_UNUSED)
{
    g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    add_instructions(texts, "libm.so.6");
    add_instructions(texts, "libmvec.so.1");
    g_autofree char **lines = (char **)g_hash_table_get_keys_as_array(texts, NULL);
    g_autofree char *joined = g_strjoinv("\n", lines);
    g_autofree char *text = g_strconcat(ARCH_ASSEMBLY_HEADER, joined, "\n", NULL);
    assert_true(g_hash_table_size(texts) > 10000);
    assert_true(g_file_set_contents("all.s", text, -1, NULL));
    shell("as all.s -o all.o; llvm-mc all.s -o again.s");
}

/* samples has a digit for each instruction. Returns the paths, with their instructions' indices. */
static char *paths_of(const char *instructions, const char *samples)
{
    g_autoptr(Module) module = assemble(instructions);
    g_autoptr(Profile) profile = made_up_profile(1);
    g_autoptr(GArray) paths = hot_paths_new();
    const struct code *code = code_of_function(module, address_of(module, "f"));
    size_t size = code->range.end - code->range.start;
    g_autoptr(GBytes) bytes = g_bytes_new(module_bytes(module, code->range.start, &size), size);
    struct code_part part = {.address = code->range.start, .bytes = bytes};
    struct code_listing *listing = code_listing_new(profile, profile_add_code_part(profile, &part));
    GString *text = g_string_new(NULL);

    assert_int_equal(listing->instructions->len, strlen(samples));
    for (guint i = 0; samples[i]; i++) {
        listing_at(listing, i)->work_ns = (samples[i] - '0') * 100 * MS;
        listing_at(listing, i)->place = made_up_frame(profile, "f");
    }
    hot_paths_find(profile, listing, 1, paths);
    for (guint i = 0; i < paths->len; i++) {
        const struct hot_path *path = hot_path_at(paths, i);

        g_string_append(text, path->is_loop ? "loop" : "path");
        for (guint at = 0; at < path->blocks->len; at++)
            g_string_append_printf(text, " %u", path_block_at(path->blocks, at)->first);
        for (guint at = 0; at < path->side_blocks->len; at++)
            g_string_append_printf(text, " (%u)", path_block_at(path->side_blocks, at)->first);
        g_string_append(text, ";");
    }
    code_listing_free(listing);
    return g_string_free(text, false);
}

static void paths_follow_the_samples(void **state G_GNUC_UNUSED)
{
    const char *diamond = "1: jz 3f; nop; 2: jnz 1b; ret; 3: nop; jmp 2b";
    const char *nest = "1: nop; 2: nop; jnz 2b; jnz 1b; ret";
    const char *rotated = "jmp 2f; 1: nop; 2: nop; jnz 1b; ret";
    const char *cases_in_loop = "1: jmp rax; inc eax; jmp 2f; inc eax; 2: jnz 1b; ret";
    const char *const cases[][3] = {
        {diamond, "555000", "loop 0 1 2;"},       {diamond, "505055", "loop 0 4 2;"},
        {diamond, "535055", "loop 0 4 2 (1);"},   {nest, "09900", "loop 1;"},
        {nest, "59950", "loop 0 1 3;loop 1;"},    {rotated, "05550", "loop 2 1;"},
        {cases_in_loop, "500550", "loop 0 3 4;"}, {"jz 1f; ret; 1: nop; ret", "1055", "path 0 2;"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *paths = paths_of(cases[i][0], cases[i][1]);

        assert_string_equal(paths, cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_access_is_worked_out_from_intact_registers),
        SCRATCH_TEST(a_global_moves_with_its_code),
        SCRATCH_TEST(both_assemblers_accept_the_disassembly),
        SCRATCH_TEST(paths_follow_the_samples),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
