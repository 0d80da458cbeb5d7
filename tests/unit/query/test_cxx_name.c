#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "print/terminal.h"
#include "query/names/cxx_name.h"

static void templates_go_first_and_then_scopes(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"solve", "solve"},
        {"a::B<c::D<int>, 2>::f<T>", "a::B<c::D<int>, 2>::f<T>|a::B::f|B::f|f"},
        {"B<int>::operator<< <char>", "B<int>::operator<< <char>|B::operator<<|operator<<"},
        {"B::operator> x.cc:7", "B::operator> x.cc:7|operator> x.cc:7"},
        {"(anonymous namespace)::f", "(anonymous namespace)::f|f"},
        {"f<(1>2)> [parallel a::b.cc:3]", "f<(1>2)> [parallel a::b.cc:3]|f [parallel a::b.cc:3]"},
        {"B::operator a::C", "B::operator a::C|operator a::C"},
        {"<module> [python job.py]", "<module> [python job.py]"},
        {"[lock a::b]", "[lock a::b]"},
        {"cut<a, b", "cut<a, b"},
        {"a<b>c<d>", "a<b>c<d>"},
        {"", ""},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) forms = name_forms(cases[i][0]);
        g_autofree char *joined = g_strjoinv("|", forms);

        assert_string_equal(joined, cases[i][1]);
    }
}

static void the_own_name_and_the_line_go_last(void **state G_GNUC_UNUSED)
{
    static const struct {
        int width;
        const char *fitted;
    } cases[] = {
        {40, "Generator::MakeRMatEL generator.h:104"},
        {30, "MakeRMatEL generator.h:104"},
        {21, "MakeRMatEL ge...h:104"},
        {15, "MakeRMatEL:104"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *fitted =
            name_fit("Generator<int, int, int>::MakeRMatEL generator.h:104", cases[i].width);

        assert_string_equal(fitted, cases[i].fitted);
    }
}

static void a_files_name_goes_before_its_offset(void **state G_GNUC_UNUSED)
{
    g_autofree char *fitted = name_fit("ConstructHistograms lib_lightgbm.so+0x304de0", 36);

    assert_string_equal(fitted, "ConstructHistograms lib..so+0x304de0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(templates_go_first_and_then_scopes),
        cmocka_unit_test(the_own_name_and_the_line_go_last),
        cmocka_unit_test(a_files_name_goes_before_its_offset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
