/* Values on the command line. A bad one ends the program with a usage error that says why. */
#pragma once

#include <argp.h>
#include <stdint.h>

/* A whole number from 1 to max. */
uint32_t option_count(struct argp_state *state, const char *option, const char *text, uint32_t max);

/* A positive length of time. */
double option_seconds(struct argp_state *state, const char *option, const char *text);

/* The argument of a command that reads a single profile. */
const char *option_profile(struct argp_state *state, const char *path);
