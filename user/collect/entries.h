/*
 * How the program entered a runtime. A stripped runtime names few of its frames, and its entry
 * points jump away, so the answer is read from the program's call instruction, and from the tail
 * calls of the function that this called.
 */
#pragma once

#include "collect/code_points.h"

#define MAX_TAIL_CALLS 3

struct entry {
    struct construct construct; /* CONSTRUCT_NONE if the call could not be read */
    struct module *module;      /* the file that `call` is in */
    struct call call;
    /* The jumps that led there, outermost first. Their functions are on no stack. */
    struct code_location jumps[MAX_TAIL_CALLS];
    uint32_t jump_count;
};

/* `expected` is what the runtime's own symbol suggests, or CONSTRUCT_NONE. */
struct entry entry_of_call(const struct image *image, const struct code_point *caller,
                           enum construct_kind expected);
struct entry entry_of_function(const struct image *image, struct module *module, uint64_t function,
                               enum construct_kind expected);

typedef bool callee_test(const char *callee, const void *data);

/* For another library: fills entry if exactly one way leads from the caller to a wanted function.
 */
bool entry_of_library(const struct image *image, const struct code_point *caller,
                      callee_test *is_wanted, const void *data, struct entry *entry);
