/*
 * scribbler SECONDS: overwrites its shim's table with nonsense, again and again, while one teammate
 * waits at a barrier and another for a lock. It leaves only what gets the slots read at all.
 *
 * scribbler version: poses as a newer shim, and works until its standard input ends.
 */
#include <omp.h>
#include <poll.h>
#include <stddef.h>
#include <unistd.h>

#include "abi/lock_table.h"
#include "own_table.h"
#include "truth.h"

#define TEAM_SIZE 3
#define SCRIBBLED_ROWS 64

static volatile struct table_thread *slots[TEAM_SIZE];

/* Random bits are refused at the first check, so most values are close to plausible. */
static __u64 nonsense(void)
{
    __u64 bits = (__u64)random() << 33 ^ (__u64)random();

    switch (random() % 7) {
    case 0:
        return 0;
    case 1:
        return UINT64_MAX;
    case 2:
        return bits % 4;
    case 3:
        return bits & 0x0707070707070707;
    case 4:
        return (__u64)nonsense + bits % 4096;
    case 5:
        return slots[bits % TEAM_SIZE]->tid;
    default:
        return bits;
    }
}

static void scribble(volatile void *start, size_t size)
{
    for (size_t i = 0; i < size / sizeof(__u64); i++)
        ((volatile __u64 *)start)[i] = nonsense();
}

static void scribble_on_slot(volatile struct table_thread *slot)
{
    slot->status.word = nonsense();
    slot->opener_tid = nonsense();
    scribble(&slot->joined_id, sizeof(*slot) - offsetof(struct table_thread, joined_id));
}

static void scribble_on_locks(struct lock_table *table)
{
    table->records_taken = nonsense();
    table->copies_taken = nonsense();
    table->calls_without_record = nonsense();
    scribble(table->records, SCRIBBLED_ROWS * sizeof(*table->records));
    scribble(&table->copies[random() % 8], sizeof(*table->copies));
}

static NOINLINE void vandalize(struct table_header *table, double seconds)
{
    struct lock_table *locks = table->features & TABLE_HAS_LOCKS ? whole_lock_table(table) : NULL;

    for (double end = truth_now() + seconds; truth_now() < end;) {
        for (int i = 0; i < TEAM_SIZE; i++)
            scribble_on_slot(slots[i]);
        scribble(table, sizeof(*table));
        scribble((char *)table + TABLE_REGIONS_OFFSET,
                 SCRIBBLED_ROWS * sizeof(struct table_region));
        if (locks)
            scribble_on_locks(locks);
    }
}

/* The shim trusts its own table, so no thread returns to it. */
static void scribble_and_exit(struct table_header *table, double seconds)
{
    omp_lock_t lock;

    omp_init_lock(&lock);
    omp_set_lock(&lock);
#pragma omp parallel num_threads(TEAM_SIZE)
    {
        slots[omp_get_thread_num()] = own_slot(table);
#pragma omp barrier
        if (omp_get_thread_num() == 1)
            omp_set_lock(&lock);
        if (omp_get_thread_num() == 0) {
            truth_sleep(0.2);
            vandalize(table, seconds);
            _exit(0);
        }
    }
}

static NOINLINE void work(void)
{
#pragma omp parallel
    COMPUTE(1000000);
}

int main(int argc, char **argv)
{
    work();

    struct table_header *table = own_table();
    if (!table || argc != 2)
        return 1;
    if (strcmp(argv[1], "version") != 0)
        scribble_and_exit(table, strtod(argv[1], NULL));
    table->version++;
    truth_ready();
    while (poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, 0) == 0)
        work();
    return 0;
}
