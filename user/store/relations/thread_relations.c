/* Processes, threads and call counts. Merging keeps each profile's rows apart. */
#include "store/relations/relation.h"

#define QUOTA_FIELDS(member) \
    NAMED_COLUMN_FIELDS("quota_" #member, struct process, quota.member, STORED_UNSIGNED)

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
    ID_COLUMN(struct process, settings, strings_relation),
    ID_COLUMN(struct process, host_cores, strings_relation),
    ID_COLUMN(struct process, host_nodes, strings_relation),
    {QUOTA_FIELDS(is_known), .limit = 2},
    {QUOTA_FIELDS(millicpus)},
    {QUOTA_FIELDS(throttled_ns)},
    {QUOTA_FIELDS(periods)},
    {QUOTA_FIELDS(throttled_periods)},
    UNSIGNED_COLUMN(struct process, page_faults),
    UNSIGNED_COLUMN(struct process, repeated_faults),
    UNSIGNED_COLUMN(struct process, memory_falls),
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
    ID_COLUMN(struct thread, allowed_cpus, strings_relation),
    ID_COLUMN(struct thread, seen_cpus, strings_relation),
    UNSIGNED_COLUMN(struct thread, migrations),
    UNSIGNED_COLUMN(struct thread, running_ns),
    UNSIGNED_COLUMN(struct thread, stolen_ns),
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
