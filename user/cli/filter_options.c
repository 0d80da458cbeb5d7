#include "cli/filter_options.h"

#include <string.h>

#include "cli/option_values.h"

enum {
    OPTION_PID = 0x1000,
    OPTION_RANK,
    OPTION_THREAD,
    OPTION_REGION,
    OPTION_TIME,
    OPTION_UNDER,
};

static const struct argp_option options[] = {
    {"pid", OPTION_PID, "LIST", 0, "Only these processes", 0},
    {"rank", OPTION_RANK, "LIST", 0, "Only these MPI ranks, such as 0,4-7", 0},
    {"thread", OPTION_THREAD, "LIST", 0, "Only these threads: ids, OpenMP numbers or names", 0},
    {"region", OPTION_REGION, "REGION", 0, "Only this region: FUNCTION or FILE:LINE", 0},
    {"under", OPTION_UNDER, "FUNCTION", 0,
     "Only the phase in which FUNCTION runs, with all threads", 0},
    {"time", OPTION_TIME, "FROM:TO", 0, "Only these seconds, such as 2:4.5, 10: or :3", 0},
    {0},
};

/* Reads the text up to end. A blank one is 0. */
static bool parse_bound(const char *text, const char *end, uint64_t *ns)
{
    g_autofree char *bound = g_strstrip(g_strndup(text, end - text));
    double seconds = *bound ? seconds_in(bound) : 0;

    *ns = (uint64_t)(MAX(seconds, 0) * NS_PER_SECOND);
    return seconds >= 0;
}

static bool parse_time_range(const char *text, struct filter *filter)
{
    const char *colon = strchr(text, ':');

    return colon && parse_bound(text, colon, &filter->from_ns) &&
           parse_bound(colon + 1, strchr(colon, '\0'), &filter->to_ns) &&
           (!colon[1] || filter->from_ns < filter->to_ns);
}

/* An option that is given again adds to its list. */
static void add_to_list(struct argp_state *state, const char *option, const char *text,
                        enum list_content content, const char **list)
{
    g_autoptr(GArray) entries = option_list(state, option, text, content);
    g_autoptr(GString) joined = g_string_new(*list);

    for (guint i = 0; i < entries->len; i++)
        g_string_append_printf(joined, "%s%s", joined->len ? "," : "",
                               list_entry(entries, i)->text);
    *list = g_intern_string(joined->str);
}

static void set_once(struct argp_state *state, const char *option, const char *what, char *text,
                     const char **value)
{
    g_strstrip(text);
    if (*value && !g_str_equal(*value, text))
        argp_error(state, "give %s once: it takes one %s", option, what);
    *value = text;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct filter *filter = state->input;

    switch (key) {
    case OPTION_PID:
        add_to_list(state, "--pid", argument, LIST_OF_NUMBERS, &filter->pids);
        return 0;
    case OPTION_RANK:
        add_to_list(state, "--rank", argument, LIST_OF_NUMBERS, &filter->ranks);
        return 0;
    case OPTION_THREAD:
        add_to_list(state, "--thread", argument, LIST_WITH_NAMES, &filter->threads);
        return 0;
    case OPTION_REGION:
        set_once(state, "--region", "region", argument, &filter->region);
        return 0;
    case OPTION_UNDER:
        set_once(state, "--under", "function", argument, &filter->under);
        return 0;
    case OPTION_TIME:
        if (!parse_time_range(g_strstrip(argument), filter))
            argp_error(state, "--time takes FROM:TO in seconds, with FROM before TO");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp filter_argp = {.options = options, .parser = parse_option};
