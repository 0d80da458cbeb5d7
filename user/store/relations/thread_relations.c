/* Processes, threads and call counts. Merging keeps each profile's rows apart. */
#include "store/relations/relation.h"

static const struct stored_column process_columns[] = {
    SIGNED_COLUMN(struct process, pid),
    SIGNED_COLUMN(struct process, rank),
    ID_COLUMN(struct process, host, strings_relation),
    ID_COLUMN(struct process, command, strings_relation),
    ID_COLUMN(struct process, runtime, strings_relation),
    ENUM_COLUMN(struct process, source, SOURCE_OMPT + 1),
    BOOL_COLUMN(struct process, exact_locks),
    UNSIGNED_COLUMN(struct process, cpu_count),
    UNSIGNED_COLUMN(struct process, host_cpu_count),
    ENDING_COLUMNS(struct process),
    {0},
};

const struct relation processes_relation = {
    .name = "processes",
    .columns = process_columns,
    .row_size = sizeof(struct process),
    ROWS_IN(processes),
};

static const struct stored_column thread_columns[] = {
    ID_COLUMN(struct thread, process, processes_relation),
    SIGNED_COLUMN(struct thread, tid),
    ID_COLUMN(struct thread, name, strings_relation),
    BOOL_COLUMN(struct thread, openmp),
    SIGNED_COLUMN(struct thread, thread_num),
    UNSIGNED_COLUMN(struct thread, cpu_count),
    SIGNED_COLUMN(struct thread, bound_cpu),
    {0},
};

const struct relation threads_relation = {
    .name = "threads",
    .columns = thread_columns,
    .row_size = sizeof(struct thread),
    ROWS_IN(threads),
};

static const struct stored_column region_call_columns[] = {
    ID_COLUMN(struct region_calls, process, processes_relation),
    ID_COLUMN(struct region_calls, region, frames_relation),
    UNSIGNED_COLUMN(struct region_calls, calls),
    {0},
};

const struct relation region_calls_relation = {
    .name = "region_calls",
    .columns = region_call_columns,
    .row_size = sizeof(struct region_calls),
    ROWS_IN(region_calls),
};
