/* The pieces that all JSON outputs share. Each returns a new reference; unknowns become null. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "profile/states.h"

#define SCHEMA_VERSION 1

json_t *json_seconds(uint64_t ns);

/* The same for a time that may be negative; null unless it is finite. */
json_t *json_real_seconds(double ns);

/* null for a negative number, such as UNKNOWN. */
json_t *json_known_integer(int64_t number);

/* null for NAN. */
json_t *json_known_real(double number);

/* A hex string; null for 0. */
json_t *json_address(uint64_t address);

/* null for string id 0. */
json_t *json_profile_string(const struct profile *profile, uint32_t id);

/* {function, file, line} of a frame, for the caller to add to. Frame 0 gives three nulls. */
json_t *json_place(const struct profile *profile, uint32_t frame);

/* {function, file, line, seconds} */
json_t *json_place_seconds(const struct profile *profile, uint32_t frame, uint64_t ns);

/* A place, with its kind, schedule, chunk and address. */
json_t *json_construct(const struct profile *profile, uint32_t frame);

/* {status, signal}, of which one is null. */
json_t *json_ending(struct ending ending);

json_t *json_stop_cause(enum stop_cause cause);

json_t *json_states(const struct states *states);

/* Writes a part of a document on one line, and drops the reference. */
void json_print_inline(json_t *value, FILE *out);

/* Writes the document and a newline, and drops the reference. */
void json_print(json_t *document, FILE *out);
