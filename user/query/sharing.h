/* Cache lines that threads fought over. */
#pragma once

#include "profile/shared_accesses.h"
#include "query/tally.h"

/* The accesses to the same bytes of a line from one place. */
struct line_use {
    uint32_t offset;
    uint32_t size;
    uint32_t name; /* a string, or 0 */
    uint32_t place;
    bool writes;
    uint64_t work_ns;
    GArray *threads; /* uint32_t indices, ascending */
};

struct shared_line {
    uint32_t process;
    uint64_t address;
    char *name;   /* of its variables; NULL on the heap or a stack, or if stripped */
    bool is_true; /* the threads use the same bytes, and are not just neighbours */
    uint32_t threads;
    uint32_t place; /* where most of the time went */
    uint32_t cause; /* equal for the lines of one variable or, without a name, of one place */
    uint64_t work_ns;
    uint64_t simultaneous;
    GArray *uses;     /* struct line_use, by offset */
    GArray *accesses; /* struct shared_access */
};

/*
 * A new array of struct shared_line, most time first. A cause is left out if it was caught too
 * rarely to tell from chance, or took under a hundredth of the work.
 */
GArray *sharing_lines(struct profile *profile);

static inline const struct shared_line *shared_line_at(GArray *lines, guint index)
{
    return &g_array_index(lines, struct shared_line, index);
}

/* The line of the user's code that makes an access. */
uint32_t place_of_access(const struct profile *profile, const struct shared_access *access);
