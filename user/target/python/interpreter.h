/* A process's CPython: which version it is, and which of its code runs Python's frames. */
#pragma once

#include "abi/python.h"
#include "binary/ranges.h"
#include "target/address_space.h"

#define MOST_LOOP_PARTS 4

struct python {
    struct python_target target; /* all zeros for a version that cannot be read */
    struct module *module;
    uint32_t version; /* as sys.hexversion; 0 for one before 3.10 */
    struct range loop_parts[MOST_LOOP_PARTS];
    struct python_names *names; /* NULL until it is needed */
};

/* NULL if the mapping is of no interpreter. */
struct python *python_find(const struct mapping *mapping);

/* For a forked child. Both take NULL. */
struct python *python_copy(const struct python *python);
void python_free(struct python *python);

static inline bool python_is_readable(const struct python *python)
{
    return python && python->target.runtime;
}

/* Whether code is the interpreter's own, and not that of a program which it is linked into. */
bool python_owns(const struct python *python, struct code_location location);

/* Whether it is in the loop that evaluates frames. */
bool python_evaluates_at(const struct python *python, struct code_location location);
