#include "cli/filter_options.h"

#include <string.h>

#define LONGEST_TIME_S 1e9

enum {
    OPTION_PID = 0x1000,
    OPTION_RANK,
    OPTION_THREAD,
    OPTION_REGION,
    OPTION_TIME,
};

static const struct argp_option options[] = {
    {"pid", OPTION_PID, "LIST", 0, "Only these processes", 0},
    {"rank", OPTION_RANK, "LIST", 0, "Only these MPI ranks", 0},
    {"thread", OPTION_THREAD, "LIST", 0, "Only these threads: ids, OpenMP numbers or names", 0},
    {"region", OPTION_REGION, "REGION", 0, "Only this region: FUNCTION or FILE:LINE", 0},
    {"time", OPTION_TIME, "FROM:TO", 0, "Only these seconds, such as 2:4.5, 10: or :3", 0},
    {0},
};

/* Reads the text up to end. An empty one leaves *ns alone. */
static bool parse_seconds(const char *text, const char *end, uint64_t *ns)
{
    char *stop;

    if (text == end)
        return true;
    double seconds = g_ascii_strtod(text, &stop);
    if (stop != end || !(seconds >= 0 && seconds <= LONGEST_TIME_S))
        return false;
    *ns = (uint64_t)(seconds * NS_PER_SECOND);
    return true;
}

static bool parse_time_range(const char *text, struct filter *filter)
{
    const char *colon = strchr(text, ':');

    filter->from_ns = filter->to_ns = 0;
    return colon && parse_seconds(text, colon, &filter->from_ns) &&
           parse_seconds(colon + 1, strchr(colon, '\0'), &filter->to_ns) &&
           (!colon[1] || filter->from_ns < filter->to_ns);
}

static const char *checked_numbers(struct argp_state *state, const char *option, const char *list)
{
    if (!g_regex_match_simple("^[0-9]+(,[0-9]+)*$", list, G_REGEX_RAW, 0))
        argp_error(state, "%s takes numbers separated by commas", option);
    return list;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct filter *filter = state->input;

    switch (key) {
    case OPTION_PID:
        filter->pids = checked_numbers(state, "--pid", argument);
        return 0;
    case OPTION_RANK:
        filter->ranks = checked_numbers(state, "--rank", argument);
        return 0;
    case OPTION_THREAD:
        filter->threads = argument;
        return 0;
    case OPTION_REGION:
        filter->region = argument;
        return 0;
    case OPTION_TIME:
        if (!parse_time_range(argument, filter))
            argp_error(state, "--time takes FROM:TO in seconds, with FROM before TO");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp filter_argp = {.options = options, .parser = parse_option};
