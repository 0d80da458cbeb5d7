#include "cli/option_values.h"

#include <glib.h>

/* Low enough that nanoseconds fit 64 bits. */
#define MAX_SECONDS 1e9

uint32_t option_count(struct argp_state *state, const char *option, const char *text, uint32_t max)
{
    guint64 count = 0;

    if (!g_ascii_string_to_unsigned(text, 10, 1, max, &count, NULL))
        argp_error(state, "%s needs a whole number from 1 to %u, not '%s'", option, max, text);
    return count;
}

double option_seconds(struct argp_state *state, const char *option, const char *text)
{
    char *end;
    double seconds = g_ascii_strtod(text, &end);

    if (*end || !(seconds > 0 && seconds <= MAX_SECONDS))
        argp_error(state, "%s needs a positive number of seconds, not '%s'", option, text);
    return seconds;
}

const char *option_profile(struct argp_state *state, const char *path)
{
    if (state->arg_num > 0)
        argp_error(state, "give one profile; `ompbpf merge` combines several");
    return path;
}
