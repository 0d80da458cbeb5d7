/* The figures of a lock, by the names that JSON, --sort and --min all give them. */
#pragma once

#include "query/locks/lock_figures.h"

enum lock_column {
    LOCK_COLUMN_ID,
    LOCK_COLUMN_WAIT, /* sampled for a lock, measured for a condition variable */
    LOCK_COLUMN_SPIN,
    LOCK_COLUMN_SLEEP,
    /* These have a value for an rwlock's readers, and one for its writers. */
    LOCK_COLUMN_ACQUISITIONS,
    LOCK_COLUMN_CONTENDED,
    LOCK_COLUMN_TIMEOUTS,
    LOCK_COLUMN_MEASURED_WAIT,
    LOCK_COLUMN_MEAN_WAIT,
    LOCK_COLUMN_MAX_WAIT,
    LOCK_COLUMN_HOLD,
    LOCK_COLUMN_MEAN_HOLD,
    LOCK_COLUMN_MAX_HOLD,

    LOCK_COLUMN_OWNER_CHANGES,
    LOCK_COLUMN_WAITS,
    LOCK_COLUMN_SIGNALS, /* broadcasts included */
    LOCK_COLUMN_BROADCASTS,
    LOCK_COLUMN_UNHEARD,
    LOCK_COLUMN_CONTENDED_TIME,
    LOCK_COLUMN_MEAN_CONTENDED_TIME,
    LOCK_COLUMN_MAX_CONTENDED_TIME,
    LOCK_COLUMNS,
};

enum lock_side {
    SIDE_BOTH,
    SIDE_WRITE,
    SIDE_READ,
};

const char *lock_column_name(enum lock_column column);
bool lock_column_is_time(enum lock_column column);
bool lock_column_has_sides(enum lock_column column);
bool lock_column_applies(enum lock_column column, enum lock_kind kind);

/* A count or nanoseconds, or UNKNOWN. */
int64_t lock_value(const struct lock_summary *row, enum lock_column column, enum lock_side side);

struct lock_figure {
    enum lock_column column;
    enum lock_side side;
};

/* Reads a column's name, perhaps after "read." or "write.". A time may leave out its "_s". */
bool lock_figure_parse(const char *text, struct lock_figure *figure);

/* Every column's name, separated by commas. Free with g_free. */
char *lock_column_names(void);

/* These two leave a list alone if the column does not apply to it. Ids sort upwards. */
void locks_sort(struct locks_summary *summary, struct lock_figure figure);
void locks_keep_at_least(struct locks_summary *summary, struct lock_figure figure, int64_t least);
