#include "base/error.h"

#include <stdio.h>

#include "base/text.h"

bool fail(GError **error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(OMPBPF_ERROR, 0, format, arguments));
    va_end(arguments);
    return false;
}

static void print_message(const char *message)
{
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);

    for (size_t i = 0; lines[i]; i++) {
        g_autofree char *line = text_printable(lines[i]);

        fprintf(stderr, "%s%s\n", i ? "  " : "ompbpf: ", line);
    }
}

void print_failure(const GError *error)
{
    print_message(error->message);
}

void print_warning(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_message(message);
}
