/*
 * The shim holds no descriptor of its table. But mremap() with an old size of 0 maps shared memory
 * again, from a page that is still mapped and to any length. Two such anchor pages stay: one before
 * the further records, and one before the far buckets and the copies.
 *
 * The system calls are made directly. MPI libraries hook libc's, and take locks in their hooks.
 */
#include "ompt-shim/locks/memory/growth.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *record_blocks[RECORD_BLOCKS];

static void *far_buckets;
static bool is_out_of_space;

static void unmap(char *start, const char *end)
{
    syscall(SYS_munmap, start, end - start);
}

static char *records_anchor(struct lock_table *table)
{
    return (char *)&table->records[FIRST_RECORDS] - SHIM_PAGE_SIZE;
}

static char *buckets_anchor(struct lock_table *table)
{
    return (char *)table->far_buckets - SHIM_PAGE_SIZE;
}

void growth_start(void *memory)
{
    struct lock_table *table = memory;

    for (size_t i = 0; i < RECORD_BLOCKS; i++)
        record_blocks[i] = NULL;
    far_buckets = NULL;
    is_out_of_space = false;
    publish_memory(table, sizeof(*table));
    unmap(records_anchor(table) + SHIM_PAGE_SIZE, buckets_anchor(table));
    unmap(buckets_anchor(table) + SHIM_PAGE_SIZE, (char *)(table + 1));
}

/* part is where it would be if the whole table were mapped. */
static void *map_part(char *anchor, const void *part, size_t size)
{
    size_t distance = (const char *)part - anchor;
    int saved_errno = errno;

    /* After mlockall(), the new mapping would be locked like the anchor, and exceed the limit. */
    syscall(SYS_munlock, anchor, SHIM_PAGE_SIZE);

    char *mapped = (char *)syscall(SYS_mremap, anchor, 0, distance + size, MREMAP_MAYMOVE);
    if (mapped != MAP_FAILED)
        unmap(mapped, mapped + distance);
    errno = saved_errno;
    return mapped == MAP_FAILED ? NULL : mapped + distance;
}

/* Threads that race for a part each map it, and the first to finish wins. */
static void *map_once(void **place, char *anchor, const void *part, size_t size)
{
    void *first = LOAD(*place);

    if (first || LOAD(is_out_of_space))
        return first;

    char *own = map_part(anchor, part, size);
    if (!own) {
        STORE(is_out_of_space, true);
        return NULL;
    }
    if (__atomic_compare_exchange_n(place, &first, own, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return own;
    unmap(own, own + size);
    return first;
}

struct table_record *growth_map_record(struct lock_table *table, __u32 number)
{
    __u32 block = block_of_record(number);
    __u32 first = 1U << block;
    __u32 count = first == TABLE_RECORD_COUNT ? 1 : first;

    if (number >= FIRST_RECORDS &&
        !map_once(&record_blocks[block], records_anchor(table), &table->records[first],
                  count * sizeof(struct table_record)))
        return NULL;
    return record_at(table, number);
}

__u32 *growth_far_buckets(struct lock_table *table)
{
    return map_once(&far_buckets, buckets_anchor(table), table->far_buckets,
                    sizeof(table->far_buckets));
}

struct table_copy *growth_map_copy(struct lock_table *table, __u32 number)
{
    return map_part(buckets_anchor(table), &table->copies[number], sizeof(struct table_copy));
}

void growth_unmap_copy(struct table_copy *copy)
{
    unmap((char *)copy, (char *)(copy + 1));
}

bool growth_has_mapped(struct lock_table *table, const void *start)
{
    for (size_t i = 0; i < RECORD_BLOCKS; i++) {
        if (start == LOAD(record_blocks[i]))
            return true;
    }
    return start == table || start == records_anchor(table) || start == buckets_anchor(table) ||
           start == LOAD(far_buckets);
}
