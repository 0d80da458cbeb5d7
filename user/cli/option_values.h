/* Values on the command line. A bad one ends the program with a usage error that says why. */
#pragma once

#include <argp.h>
#include <stdint.h>

#include "query/filters/list.h"

/* A whole number from 1 to max. */
uint32_t option_count(struct argp_state *state, const char *option, const char *text, uint32_t max);

/* Negative if the text is no length of time. */
double seconds_in(const char *text);

/* A positive length of time. */
double option_seconds(struct argp_state *state, const char *option, const char *text);

/* The same, or zero. */
double option_delay(struct argp_state *state, const char *option, const char *text);

enum list_content {
    LIST_OF_NUMBERS,
    LIST_WITH_NAMES,
};

/* A list with at least one entry, as list_parse() gives it. */
GArray *option_list(struct argp_state *state, const char *option, const char *text,
                    enum list_content content);

/* At ARGP_KEY_ARGS or ARGP_KEY_NO_ARGS: the profiles to read, as profiles_read() takes them. */
const char *const *option_profiles(const struct argp_state *state);
