/* What calls say, in compiled programs and in the runtimes as Debian ships them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "binary/code/call_targets.h"
#include "binary/code/code.h"
#include "tests/unit/support/binaries.h"
#include "tests/unit/support/scratch.h"

static const struct call *call_to(GArray *calls, const char *pattern)
{
    for (guint i = 0; i < calls->len; i++) {
        const struct call *call = call_at(calls, i);

        if (call->callee && g_pattern_match_simple(pattern, call->callee))
            return call;
    }
    fail_msg("nothing calls %s", pattern);
    return NULL;
}

static uint64_t return_address_of(struct module *module, const struct call *call)
{
    const struct code *code = code_of_function(module, call->address);
    uint32_t index = 0;

    assert_true(code_find(code, call->address, &index));
    return code_instruction(code, index)->range.end;
}

static void a_call_reaches_its_callee_and_its_tail_calls(void **state G_GNUC_UNUSED)
{
    shell("gcc -O2 -g -fopenmp \"$PROGRAMS/bodies.c\" -o program");
    g_autoptr(Module) module = open_module("program");
    g_autoptr(Module) libc = open_library("libc.so.6");
    g_autoptr(GArray) calls = all_calls(module);
    uint64_t after = return_address_of(module, call_to(calls, "locks"));

    /* The second round is answered from memory. */
    for (int round = 0; round < 2; round++) {
        assert_true(call_reaches(module, after, module, address_of(module, "locks") + 1));
        assert_true(
            call_reaches(module, after, libc, module_find_export(libc, "pthread_mutex_unlock")));
        assert_false(
            call_reaches(module, after, libc, module_find_export(libc, "pthread_mutex_lock")));
        assert_false(call_reaches(module, after, module, address_of(module, "either")));
        assert_false(call_reaches(module, after, NULL, 0));
        assert_false(call_reaches(module, after - 1, module, address_of(module, "locks")));
    }
}

static void check_program(const char *compiler, const char *critical)
{
    shell("%s -O2 -g -fopenmp \"$PROGRAMS/bodies.c\" -o program", compiler);
    g_autoptr(Module) module = open_module("program");
    g_autoptr(GArray) calls = all_calls(module);
    const struct call *lock = call_to(calls, "pthread_mutex_lock");
    struct call jumps[4];
    unsigned forks_of_three = 0;

    assert_false(lock->indirect);
    assert_int_equal(lock->lock, address_of(module, "pool") + 8 + 3 * 40);
    assert_true(g_str_has_prefix(symbols_name(module, call_to(calls, critical)->lock),
                                 ".gomp_critical_user_tally"));
    assert_int_equal(call_to(calls, "either")->target, address_of(module, "either"));
    for (guint i = 0; i < calls->len; i++) {
        const struct call *call = call_at(calls, i);

        if (!call->team_size)
            continue;
        assert_int_equal(call->team_size, 3);
        assert_int_equal(call->body->pragma_line, program_line("bodies.c", "num_threads(3)"));
        forks_of_three++;
    }
    assert_int_equal(forks_of_three, 1);
    assert_int_equal(calls_tail_jumps(module, address_of(module, "locks"), jumps, 4), 1);
    assert_string_equal(jumps[0].callee, "pthread_mutex_unlock");
    assert_false(calls_decode(module, address_of(module, "locks") + 1, jumps));
}

static void imports_and_their_arguments_are_read(void **state G_GNUC_UNUSED)
{
    static const char *const gnu[] = {
        "gcc",
        "gcc -fno-pie -no-pie",
        "gcc -fno-plt",
        "gcc -fcf-protection -Wl,-z,ibtplt",
        "gcc -static",
        "gcc -shared -fPIC",
        "gcc -fuse-ld=gold",
        "gcc -fuse-ld=mold",
    };
    static const char *const llvm[] = {"clang", "clang -fno-plt", "clang -fuse-ld=lld"};

    for (size_t i = 0; i < G_N_ELEMENTS(gnu); i++)
        check_program(gnu[i], "GOMP_critical_name_start");
    for (size_t i = 0; i < G_N_ELEMENTS(llvm); i++)
        check_program(llvm[i], "__kmpc_critical*");
}

/* The worker's loop calls the body, and then straight away the join. So does GOMP_parallel. */
static void libgomp_calls_bodies_indirectly_and_then_joins(void **state G_GNUC_UNUSED)
{
    g_autoptr(Module) module = open_library("libgomp.so.1");
    g_autoptr(GArray) calls = all_calls(module);
    uint64_t start;
    uint64_t end;
    unsigned body_calls = 0;

    assert_true(module_function(module, address_of(module, "GOMP_parallel"), &start, &end));
    for (guint i = 0; i + 1 < calls->len; i++) {
        const struct call *call = call_at(calls, i);

        assert_true(!call[1].follows_indirect || call->indirect);
        body_calls += call->indirect && call->address >= start && call->address < end;
    }
    assert_int_equal(body_calls, 1);

    struct call jump;
    assert_int_equal(calls_tail_jumps(module, start, &jump, 1), 1);
    assert_true(jump.follows_indirect);
}

static void count_spin_hints(struct module *module, unsigned *hints, unsigned *in_loops,
                             double *spinning_share)
{
    g_autoptr(GArray) addresses = all_instructions(module);
    unsigned spinning = 0;

    *hints = *in_loops = 0;
    for (guint i = 0; i < addresses->len; i++) {
        const struct code *code = code_of_function(module, address_at(addresses, i));
        bool spins = calls_in_spin_loop(module, address_at(addresses, i));
        uint32_t index = 0;

        assert_true(code_find(code, address_at(addresses, i), &index));
        *hints += code_instruction(code, index)->spin_hint;
        *in_loops += code_instruction(code, index)->spin_hint && spins;
        spinning += spins;
    }
    *spinning_share = (double)spinning / addresses->len;
}

static void spin_loops_are_found_and_little_else(void **state G_GNUC_UNUSED)
{
    g_autoptr(Module) gnu = open_library("libgomp.so.1");
    g_autoptr(Module) llvm = open_library("libomp.so.5");
    unsigned hints;
    unsigned in_loops;
    double share;

    count_spin_hints(gnu, &hints, &in_loops, &share);
    assert_true(hints > 5 && in_loops == hints && share < 0.02);
    /* The rest are in its barriers' long loops, which also run tasks. */
    count_spin_hints(llvm, &hints, &in_loops, &share);
    bool is_19_or_later = module_find_export(llvm, "__kmpc_dispatch_deinit");
    assert_true(hints > 50 && share < 0.04);
    assert_true(in_loops > (is_19_or_later ? hints * 2 / 3 : hints * 3 / 4));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(imports_and_their_arguments_are_read),
        SCRATCH_TEST(a_call_reaches_its_callee_and_its_tail_calls),
        cmocka_unit_test(libgomp_calls_bodies_indirectly_and_then_joins),
        cmocka_unit_test(spin_loops_are_found_and_little_else),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
