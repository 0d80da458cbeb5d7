/* For programs that look at the table which a shim publishes for them, as a profiler would. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "abi/lock_table.h"

/* NULL if there is none. */
static inline struct table_header *own_table(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    struct table_header *table = NULL;
    char line[4096];

    while (maps && fgets(line, sizeof(line), maps)) {
        if ((strstr(line, TABLE_NAME) || strstr(line, "/SYSV")) && strstr(line, " rw-s 00000000 "))
            table = (struct table_header *)strtoull(line, NULL, 16);
    }
    if (maps)
        fclose(maps);
    return table;
}

/* The shim maps only the start of a lock table. */
static inline struct lock_table *whole_lock_table(struct table_header *table)
{
    return mremap(table, 0, sizeof(struct lock_table), MREMAP_MAYMOVE);
}

static inline volatile struct table_thread *slot_number(struct table_header *table, __u32 index)
{
    return (void *)((char *)table + TABLE_SLOTS_OFFSET + (size_t)index * TABLE_SLOT_SIZE);
}

/* The calling thread's slot, or NULL. */
static inline volatile struct table_thread *own_slot(struct table_header *table)
{
    __u64 pointer = (__u64)__builtin_thread_pointer();

    for (__u32 probe = 0; probe < TABLE_MAX_PROBES; probe++) {
        volatile struct table_thread *slot = slot_number(table, table_slot_index(pointer, probe));

        if (slot->thread_pointer == pointer)
            return slot;
    }
    return NULL;
}
