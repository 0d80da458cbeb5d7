#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <glib.h>

#include "base/cpu_mask.h"

static void reads_the_kernels_lists(void **state __attribute__((unused)))
{
    struct cpu_mask mask = cpu_mask_parse("1,4-6,1024,4090-8191\n");

    assert_int_equal(cpu_mask_count(&mask), 11);
    assert_true(cpu_mask_has(&mask, 6) && cpu_mask_has(&mask, 1024) && cpu_mask_has(&mask, 4095));
    assert_false(cpu_mask_has(&mask, 0) || cpu_mask_has(&mask, 7) || cpu_mask_has(&mask, 4096));

    mask = cpu_mask_parse("(null)\n");
    assert_int_equal(cpu_mask_count(&mask), 0);
}

static void writes_them_as_the_kernel_does(void **state __attribute__((unused)))
{
    static const char *const lists[] = {"", "0", "0-1", "1,3-5,7,4094-4095"};

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        struct cpu_mask mask = cpu_mask_parse(lists[i]);
        g_autofree char *text = cpu_mask_text(&mask);

        assert_string_equal(text, lists[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(reads_the_kernels_lists),
                                       cmocka_unit_test(writes_them_as_the_kernel_does)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
