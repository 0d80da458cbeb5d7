#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "target/command_line.h"

/* A bar separates arguments. */
static void assert_masked(const char *command, const char *expected)
{
    g_autofree char *arguments = g_strdelimit(g_strdup(command), "|", '\0');
    g_autofree char *masked = command_without_secrets(arguments, strlen(command));

    assert_string_equal(masked, expected);
}

static void values_of_secret_names_are_masked(void **state G_GNUC_UNUSED)
{
    assert_masked("app|--password=a b;c|in.txt", "app --password=*** in.txt");
    assert_masked("app|--token|a b|-n|4", "app --token *** -n 4");
    assert_masked("app|-passwd|-x|--db.pass2=x", "app -passwd *** --db.pass2=***");
    assert_masked("env|API_KEY=x|PGPASSWORD=x|SECRET_KEY_BASE=x|app",
                  "env API_KEY=*** PGPASSWORD=*** SECRET_KEY_BASE=*** app");
    assert_masked("app|--clientSecret|x|-DaccessKey=x", "app --clientSecret *** -DaccessKey=***");
    assert_masked("env|SSHPASS=x|app|--dbpass=x|-storepass|x|--passwords=x,y",
                  "env SSHPASS=*** app --dbpass=*** -storepass *** --passwords=***");
    assert_masked("app|--env=HF_TOKEN=x|--pwd=\xff", "app --env=HF_TOKEN=*** --pwd=***");
}

static void secrets_inside_an_argument_are_masked(void **state G_GNUC_UNUSED)
{
    assert_masked("sh|-c|TOKEN=x app --secret 'a b' --key=\"c\\\" d\"; ls",
                  "sh -c TOKEN=*** app --secret *** --key=***; ls");
    assert_masked("curl|-H|Authorization: Bearer x", "curl -H Authorization: Bearer ***");
    assert_masked("app|{\"password\": \"a b\" }", "app {\"password\": *** }");
    assert_masked("app|--db=pg://ann:p@s/s@host/db", "app --db=pg://ann:***@host/db");
    assert_masked("app|https://x@host/?a=1&api_key=x&b=2",
                  "app https://***@host/?a=1&api_key=***&b=2");
}

static void other_arguments_stay(void **state G_GNUC_UNUSED)
{
    static const char *const commands[] = {
        "app|--max-tokens|100|--passes=3|--bypass=1|--keyframes|5|monkey=1",
        "app|--password-file|a.txt|--no-password|in|--token|--verbose|token|x",
        "app|http://host:80/a|https://host/@a||OMP_NUM_THREADS=4",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *expected = g_strdelimit(g_strdup(commands[i]), "|", ' ');

        assert_masked(commands[i], expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_of_secret_names_are_masked),
        cmocka_unit_test(secrets_inside_an_argument_are_masked),
        cmocka_unit_test(other_arguments_stay),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
