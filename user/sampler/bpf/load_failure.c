#include "sampler/bpf/load_failure.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/error.h"

/* The first mainline kernel that has all that the programs use. Vendors backport it to older ones.
 */
#define SUFFICIENT_KERNEL "6.1"
#define END_OF_VERIFIER_LOG "-- END PROG LOAD LOG --"
#define LINES_SHOWN 6

/* libbpf's callback takes no data. */
static GString *warnings;

static int keep_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (level != LIBBPF_WARN)
        return 0;

    g_autofree char *warning = g_strdup_vprintf(format, arguments);
    g_string_append(warnings, warning);
    if (g_getenv("OMPBPF_DEBUG"))
        fputs(warning, stderr);
    return 0;
}

void load_failure_watch(void)
{
    warnings = warnings ? g_string_truncate(warnings, 0) : g_string_new(NULL);
    libbpf_set_print(keep_warning);
}

/* The first line names the program or map, and the verifier gives its reason last. */
static void append_gist(GString *message)
{
    g_auto(GStrv) lines = g_strsplit(warnings->str, "\n", -1);
    size_t count = 0;

    while (lines[count] && !g_str_has_prefix(lines[count], END_OF_VERIFIER_LOG))
        count++;
    for (size_t i = 0; i < count; i++) {
        if (*lines[i] && (i == 0 || i + LINES_SHOWN >= count))
            g_string_append_printf(message, "| %s\n", lines[i]);
    }
}

bool fail_to_load(GError **error, const char *step)
{
    g_autoptr(GString) message = g_string_new(g_strerror(errno));
    struct utsname system;

    append_gist(g_string_append_c(message, '\n'));
    if (uname(&system) == 0 && strverscmp(system.release, SUFFICIENT_KERNEL) < 0)
        g_string_append_printf(message,
                               "Linux %s may be too old: boot " SUFFICIENT_KERNEL " or later",
                               system.release);
    else
        g_string_append(message, "`ompbpf doctor` checks this machine; OMPBPF_DEBUG=1 shows all of "
                                 "the kernel's reasons");
    return fail(error, "cannot %s: %s", step, message->str);
}
