#include "record/pipeline/fault_counter.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/procfs.h"

/* Counted from the field after the command's name. */
#define MINOR_FAULTS_FIELD 7
#define RESIDENT_PAGES_FIELD 21
/* Readings get rarer, but those made so far always cover all but this part of the kernel's time. */
#define UNREAD_FRACTION 8
#define LEAST_SAMPLES_BETWEEN_READINGS 4

static bool read_counts(pid_t pid, struct fault_counter *counter)
{
    g_autofree char *stat = procfs_read(pid, "stat", NULL);
    long peak_kib = procfs_status_number(pid, "VmHWM", 10);
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", RESIDENT_PAGES_FIELD + 2);

    if (peak_kib < 0 || g_strv_length(fields) <= RESIDENT_PAGES_FIELD)
        return false;
    counter->resident_pages = strtoull(fields[RESIDENT_PAGES_FIELD], NULL, 10);
    counter->faults = MAX(strtoull(fields[MINOR_FAULTS_FIELD], NULL, 10), counter->faults);
    counter->peak_pages = MAX((uint64_t)peak_kib * 1024 / getpagesize(), counter->peak_pages);
    return true;
}

void fault_counter_start(struct fault_counter *counter, pid_t pid)
{
    read_counts(pid, counter);
}

void fault_counter_add_sample(struct fault_counter *counter, struct process *row)
{
    struct fault_counter before = *counter;

    if (++counter->kernel_samples < MAX(counter->next_reading, LEAST_SAMPLES_BETWEEN_READINGS))
        return;
    counter->next_reading = counter->kernel_samples + counter->kernel_samples / UNREAD_FRACTION +
                            LEAST_SAMPLES_BETWEEN_READINGS;
    if (!read_counts(row->pid, counter))
        return;

    uint64_t faults = counter->faults - before.faults;
    row->page_faults += faults;
    row->memory_falls += counter->resident_pages < before.resident_pages;
    row->repeated_faults += faults - MIN(counter->peak_pages - before.peak_pages, faults);
}
