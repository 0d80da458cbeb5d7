/* What one side of a comparison is made of, described so that it can be found in another build. */
#pragma once

#include "query/stacks/visible.h"
#include "query/summary.h"

/* A sampled time. Its variance is that of a count of ticks, in square nanoseconds. */
struct estimate {
    uint64_t ns;
    double variance;
};

struct diff_item {
    uint32_t id;      /* a frame, or a lock */
    char *name;       /* without what a rebuild changes, such as line numbers */
    const char *file; /* its base name, or "" */
    uint64_t line;    /* or an address, where there are no lines */
    int64_t offset;   /* from the first line of the enclosing function */
    struct estimate time;
    GHashTable *leaves; /* of a body: working time by function's name. NULL otherwise */
};

enum diff_table {
    DIFF_REGIONS,    /* wall time; "[serial]" is the time outside them */
    DIFF_CONSTRUCTS, /* wall time */
    DIFF_LOCKS,      /* waiting */
    DIFF_FUNCTIONS,  /* self time */
    DIFF_TASKS,      /* thread time. Not listed: they are matched for the sake of the flame graph */
    DIFF_TABLES,
};

struct diff_side {
    const struct summary *summary;
    char *fault; /* from run_fault() */
    struct visible_stacks *visible;
    struct estimate wall;
    struct estimate states[STATE_COUNT];
    GPtrArray *items[DIFF_TABLES]; /* struct diff_item, sorted by name, file and line */
};

/* Borrows both. */
void diff_side_init(struct diff_side *side, const struct summary *summary,
                    struct visible_stacks *visible);
void diff_side_clear(struct diff_side *side);

/* The variance of one total of thread time or blame. */
double diff_variance(const struct summary *summary, const struct total *total);

/* With a fixed number of ticks, a part that is nearly the whole has little room to vary. */
struct estimate estimate_within(struct estimate part, uint64_t whole_ns);
