/*
 * How the program entered a runtime. A stripped runtime names few of its frames, and its entry
 * points jump away, so the answer is read from the program's call instruction, and from the tail
 * calls of the function that this called.
 */
#pragma once

#include "openmp/stack/code_points.h"

#define MAX_TAIL_CALLS 3

struct runtime_call {
    struct entry_point entry_point; /* ENTRY_NONE if the call could not be read */
    struct module *module;          /* the file that `call` is in */
    struct call call;
    /* The jumps that led there, outermost first. Their functions are on no stack. */
    struct code_location jumps[MAX_TAIL_CALLS];
    uint32_t jump_count;
};

/* `expected` is what the runtime's own symbol suggests, or ENTRY_NONE. */
struct runtime_call runtime_call_from(const struct image *image, const struct code_point *caller,
                                      enum entry_kind expected);
struct runtime_call runtime_call_through(const struct image *image, struct module *module,
                                         uint64_t function, enum entry_kind expected);

typedef bool callee_test(const char *callee, const void *data);

/* For another library: fills entry if exactly one way leads from the caller to a wanted function.
 */
bool library_call_from(const struct image *image, const struct code_point *caller,
                       callee_test *is_wanted, const void *data, struct runtime_call *entry);
