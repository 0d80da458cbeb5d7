#include "query/locks/lock_columns.h"

#include <string.h>

#define TIME_SUFFIX "_s"

enum {
    OF_LOCKS = 1 << 0,
    OF_CONDVARS = 1 << 1,
    OF_BOTH = OF_LOCKS | OF_CONDVARS,
};

static const struct {
    const char *name;
    int applies;
    enum lock_counter counter; /* the one that it shows, or is the mean of */
} columns[LOCK_COLUMNS] = {
    [LOCK_COLUMN_ID] = {.name = "id", OF_BOTH},
    [LOCK_COLUMN_WAIT] = {"wait_s", OF_BOTH, COUNT_WAIT},
    [LOCK_COLUMN_SPIN] = {.name = "spin_s", OF_LOCKS},
    [LOCK_COLUMN_SLEEP] = {.name = "sleep_s", OF_LOCKS},
    [LOCK_COLUMN_ACQUISITIONS] = {"acquisitions", OF_LOCKS, COUNT_ACQUISITIONS},
    [LOCK_COLUMN_CONTENDED] = {"contended", OF_BOTH, COUNT_CONTENDED},
    [LOCK_COLUMN_TIMEOUTS] = {"timeouts", OF_BOTH, COUNT_TIMEOUTS},
    [LOCK_COLUMN_MEASURED_WAIT] = {"measured_wait_s", OF_LOCKS, COUNT_WAIT},
    [LOCK_COLUMN_MEAN_WAIT] = {"mean_wait_s", OF_BOTH, COUNT_WAIT},
    [LOCK_COLUMN_MAX_WAIT] = {"max_wait_s", OF_BOTH, COUNT_MAX_WAIT},
    [LOCK_COLUMN_HOLD] = {"hold_s", OF_LOCKS, COUNT_HOLD},
    [LOCK_COLUMN_MEAN_HOLD] = {"mean_hold_s", OF_LOCKS, COUNT_HOLD},
    [LOCK_COLUMN_MAX_HOLD] = {"max_hold_s", OF_LOCKS, COUNT_MAX_HOLD},
    [LOCK_COLUMN_OWNER_CHANGES] = {"owner_changes", OF_LOCKS, COUNT_OWNER_CHANGES},
    [LOCK_COLUMN_WAITS] = {"waits", OF_CONDVARS, COUNT_WAITS},
    [LOCK_COLUMN_SIGNALS] = {"signals", OF_CONDVARS, COUNT_SIGNALS},
    [LOCK_COLUMN_BROADCASTS] = {"broadcasts", OF_CONDVARS, COUNT_BROADCASTS},
    [LOCK_COLUMN_UNHEARD] = {"unheard", OF_CONDVARS, COUNT_UNHEARD},
    [LOCK_COLUMN_CONTENDED_TIME] = {"contended_s", OF_CONDVARS, COUNT_CONTENDED_TIME},
    [LOCK_COLUMN_MEAN_CONTENDED_TIME] = {"mean_contended_s", OF_CONDVARS, COUNT_CONTENDED_TIME},
    [LOCK_COLUMN_MAX_CONTENDED_TIME] = {"max_contended_s", OF_CONDVARS, COUNT_MAX_CONTENDED_TIME},
};

const char *lock_column_name(enum lock_column column)
{
    return columns[column].name;
}

bool lock_column_is_time(enum lock_column column)
{
    return g_str_has_suffix(columns[column].name, TIME_SUFFIX);
}

bool lock_column_has_sides(enum lock_column column)
{
    return column >= LOCK_COLUMN_ACQUISITIONS && column <= LOCK_COLUMN_MAX_HOLD;
}

bool lock_column_applies(enum lock_column column, enum lock_kind kind)
{
    return columns[column].applies & (kind == LOCK_CONDVAR ? OF_CONDVARS : OF_LOCKS);
}

static int64_t count_of(const struct lock *lock, enum lock_counter counter, enum lock_side side)
{
    if (counter >= COUNT_READ_ACQUISITIONS || side == SIDE_WRITE)
        return lock->counts[counter];

    int64_t read = lock->counts[COUNT_READ_ACQUISITIONS + counter];
    return side == SIDE_READ ? read : lock_counts_combined(counter, lock->counts[counter], read);
}

/* How many things a mean is taken over. */
static int64_t occasions(const struct lock *lock, enum lock_column column, enum lock_side side)
{
    if (column == LOCK_COLUMN_MEAN_HOLD)
        return count_of(lock, COUNT_ACQUISITIONS, side);
    if (column == LOCK_COLUMN_MEAN_CONTENDED_TIME)
        return lock->counts[COUNT_CONTENDED];
    if (lock->kind == LOCK_CONDVAR)
        return lock->counts[COUNT_WAITS];
    return lock_counts_combined(COUNT_CONTENDED, count_of(lock, COUNT_CONTENDED, side),
                                count_of(lock, COUNT_TIMEOUTS, side));
}

static int64_t exact_value(const struct lock *lock, enum lock_column column, enum lock_side side)
{
    int64_t count = count_of(lock, columns[column].counter, side);

    switch (column) {
    case LOCK_COLUMN_SIGNALS:
        return lock_counts_combined(COUNT_SIGNALS, count, lock->counts[COUNT_BROADCASTS]);
    case LOCK_COLUMN_MEAN_WAIT:
    case LOCK_COLUMN_MEAN_HOLD:
    case LOCK_COLUMN_MEAN_CONTENDED_TIME:
        return occasions(lock, column, side) ? count / occasions(lock, column, side) : UNKNOWN;
    default:
        return count;
    }
}

int64_t lock_value(const struct lock_summary *row, enum lock_column column, enum lock_side side)
{
    if (column == LOCK_COLUMN_ID)
        return row->id;
    if (column == LOCK_COLUMN_WAIT && row->lock.kind != LOCK_CONDVAR)
        return (int64_t)lock_wait_ns(row);
    if (column == LOCK_COLUMN_SPIN)
        return (int64_t)row->spin_ns;
    if (column == LOCK_COLUMN_SLEEP)
        return (int64_t)row->sleep_ns;
    return row->lock.flags & LOCK_COUNTED ? exact_value(&row->lock, column, side) : UNKNOWN;
}

bool lock_figure_parse(const char *text, struct lock_figure *figure)
{
    figure->side = g_str_has_prefix(text, "read.")    ? SIDE_READ
                   : g_str_has_prefix(text, "write.") ? SIDE_WRITE
                                                      : SIDE_BOTH;

    const char *name = figure->side == SIDE_BOTH ? text : strchr(text, '.') + 1;
    g_autofree char *as_time = g_strconcat(name, TIME_SUFFIX, NULL);
    for (figure->column = 0; figure->column < LOCK_COLUMNS; figure->column++) {
        const char *candidate = columns[figure->column].name;

        if (g_str_equal(candidate, name) || g_str_equal(candidate, as_time))
            return figure->side == SIDE_BOTH || lock_column_has_sides(figure->column);
    }
    return false;
}

char *lock_column_names(void)
{
    GString *names = g_string_new(NULL);

    for (int column = 0; column < LOCK_COLUMNS; column++)
        g_string_append_printf(names, "%s%s", column ? ", " : "", columns[column].name);
    return g_string_free(names, FALSE);
}

static int by_figure(const void *left_row, const void *right_row, void *data)
{
    const struct lock_figure *figure = data;
    int64_t left = lock_value(left_row, figure->column, figure->side);
    int64_t right = lock_value(right_row, figure->column, figure->side);
    int order = (left < right) - (left > right);

    return figure->column == LOCK_COLUMN_ID ? -order : order;
}

void locks_sort(struct locks_summary *summary, struct lock_figure figure)
{
    if (columns[figure.column].applies & OF_LOCKS)
        g_array_sort_with_data(summary->locks, by_figure, &figure);
    if (columns[figure.column].applies & OF_CONDVARS)
        g_array_sort_with_data(summary->condvars, by_figure, &figure);
}

static void keep_rows(GArray *rows, struct lock_figure figure, int64_t least)
{
    guint kept = 0;

    /* Swapping leaves the others at the end, where shrinking the array frees them. */
    for (guint i = 0; i < rows->len; i++) {
        struct lock_summary row = *lock_row(rows, i);

        if (MAX(lock_value(&row, figure.column, figure.side), 0) >= least) {
            g_array_index(rows, struct lock_summary, i) = *lock_row(rows, kept);
            g_array_index(rows, struct lock_summary, kept++) = row;
        }
    }
    g_array_set_size(rows, kept);
}

void locks_keep_at_least(struct locks_summary *summary, struct lock_figure figure, int64_t least)
{
    if (columns[figure.column].applies & OF_LOCKS)
        keep_rows(summary->locks, figure, least);
    if (columns[figure.column].applies & OF_CONDVARS && figure.side == SIDE_BOTH)
        keep_rows(summary->condvars, figure, least);
}
