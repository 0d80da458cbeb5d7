#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "annotate/annotation.h"
#include "tests/unit/support/profiles.h"

static void code_of_another_architecture_is_not_decoded(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = random_profile_new(100, 2);
    GError *error = NULL;

    random_profile_charge(profile, 1, 0, 10);
    profile->recording.architecture = profile_intern_string(profile, "vax");
    assert_null(annotation_new(profile, NULL, &error));
    assert_error_says(&error, "the profile's code is for vax");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_of_another_architecture_is_not_decoded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
