/* Which rows hold at an address as code comes and goes, with the runtimes as Debian ships them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "target/address_space.h"
#include "tests/unit/support/binaries.h"

#define BIAS 0x7f0000000000ULL
#define SIZE (16 << 20)

static void map(struct address_space *space, struct module *module, uint64_t time_ns)
{
    address_space_add(space,
                      &(struct mapping){BIAS, BIAS + SIZE, BIAS, module, .mapped_ns = time_ns});
}

static const struct unwind_row *row_when_alone(struct module *module, uint64_t address)
{
    struct address_space space;

    address_space_init(&space, NULL);
    map(&space, module, 0);

    const struct unwind_row *row = address_space_row(&space, address, 0);
    address_space_clear(&space);
    return row;
}

static void a_row_is_that_of_the_code_that_was_mapped_then(void **state G_GNUC_UNUSED)
{
    g_autoptr(Module) first = open_library("libgomp.so.1");
    g_autoptr(Module) second = open_library("libomp.so.5");
    uint64_t address = BIAS + module_find_export(first, "GOMP_barrier");
    const struct unwind_row *earlier = row_when_alone(first, address);
    const struct unwind_row *later = row_when_alone(second, address);
    struct address_space space;

    assert_non_null(earlier);
    assert_ptr_not_equal(earlier, later);
    address_space_init(&space, NULL);
    assert_null(address_space_row(&space, address, 5));
    map(&space, first, 10);
    assert_ptr_equal(address_space_row(&space, address, 15), earlier);
    map(&space, second, 20);
    for (int round = 0; round < 2; round++) {
        assert_ptr_equal(address_space_row(&space, address, 25), later);
        assert_ptr_equal(address_space_row(&space, address, 15), earlier);
    }
    map(&space, NULL, 30);
    assert_null(address_space_row(&space, address, 35));
    address_space_clear(&space);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_is_that_of_the_code_that_was_mapped_then),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
