#include "requirements.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <glib.h>
#include <unistd.h>

void require_root(void)
{
    if (geteuid() == 0)
        return;
    if (g_getenv("CI"))
        fail_msg("needs root, and a skip is a failure in CI");
    skip();
}
