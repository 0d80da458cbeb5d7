#include "cli/option_values.h"

#include "base/text.h"
#include "store/store.h"

/* Low enough that nanoseconds fit 64 bits. */
#define MAX_SECONDS 1e9

uint32_t option_count(struct argp_state *state, const char *option, const char *text, uint32_t max)
{
    guint64 count = 0;

    if (!g_ascii_string_to_unsigned(text, 10, 1, max, &count, NULL))
        argp_error(state, "%s needs a whole number from 1 to %u, not '%s'", option, max, text);
    return count;
}

double seconds_in(const char *text)
{
    char *end;
    double seconds = g_ascii_strtod(text, &end);

    return end > text && !end[strspn(end, " ")] && seconds <= MAX_SECONDS ? seconds : -1;
}

double option_seconds(struct argp_state *state, const char *option, const char *text)
{
    if (seconds_in(text) <= 0)
        argp_error(state, "%s needs a positive number of seconds, not '%s'", option, text);
    return seconds_in(text);
}

double option_delay(struct argp_state *state, const char *option, const char *text)
{
    if (seconds_in(text) < 0)
        argp_error(state, "%s needs a number of seconds, not '%s'", option, text);
    return seconds_in(text);
}

GArray *option_list(struct argp_state *state, const char *option, const char *text,
                    enum list_content content)
{
    GArray *list = list_parse(text);

    if (!list->len)
        argp_error(state, "%s was given an empty list", option);
    for (guint i = 0; content == LIST_OF_NUMBERS && i < list->len; i++) {
        if (!list_entry(list, i)->is_numbers)
            argp_error(state, "%s takes numbers, not '%s'", option,
                       text_printable(list_entry(list, i)->text));
    }
    return list;
}

const char *const *option_profiles(const struct argp_state *state)
{
    static const char *const usual[] = {DEFAULT_PROFILE_PATH, NULL};

    return state->next < state->argc ? (const char *const *)state->argv + state->next : usual;
}
