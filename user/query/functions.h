/* Time by source function. A region's or task's body belongs to the function that encloses it. */
#pragma once

#include "query/selection.h"
#include "query/stacks/visible.h"
#include "query/tally.h"

struct function_summary {
    uint32_t function; /* as profile_function_of() gives it */
    uint64_t self_ns;  /* in the state work, as the leaf */
    uint64_t total_ns; /* in any state, anywhere in the stack; recursion counts once */
    uint64_t blame_ns; /* as the leaf */
};

/* A new array of struct function_summary, largest self time first. */
GArray *functions_summarize(const struct selection *selection, struct visible_stacks *visible);

/* Thread time through the functions of one name. The arrays hold struct share, largest first. */
struct function_neighbours {
    char *name; /* in full */
    uint64_t total_ns;
    uint64_t self_ns; /* in the state work, as the leaf */
    GArray *callers;  /* by the frame that makes the call, so one for each line */
    GArray *callees;  /* by function, or marker such as "[barrier]" */
};

/* Fails if no sampled function has the name. */
bool functions_neighbours(const struct selection *selection, struct visible_stacks *visible,
                          const char *name, struct function_neighbours *neighbours, GError **error);
void function_neighbours_clear(struct function_neighbours *neighbours);

/* The extra event's count by place in the user's code: a new array of struct share. */
GArray *functions_event_places(const struct selection *selection);
