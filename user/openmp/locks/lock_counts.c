#include "openmp/locks/lock_counts.h"

#include <pthread.h>

/* More than a process can make. */
#define MAX_COUNT (1ULL << 56)

bool lock_kind_of_table(uint32_t table_kind, enum lock_kind *kind)
{
    static const enum lock_kind kinds[] = {
        [TABLE_LOCK_CRITICAL] = LOCK_CRITICAL, [TABLE_LOCK_ORDERED] = LOCK_ORDERED,
        [TABLE_LOCK_ATOMIC] = LOCK_ATOMIC,     [TABLE_LOCK_OMP] = LOCK_OMP,
        [TABLE_LOCK_OMP_NEST] = LOCK_OMP_NEST, [TABLE_LOCK_MUTEX] = LOCK_MUTEX,
        [TABLE_LOCK_RWLOCK] = LOCK_RWLOCK,     [TABLE_LOCK_SPIN] = LOCK_SPIN,
        [TABLE_CONDITION] = LOCK_CONDVAR,
    };

    if (table_kind == TABLE_LOCK_NONE || table_kind >= G_N_ELEMENTS(kinds))
        return false;
    *kind = kinds[table_kind];
    return true;
}

static int64_t increase(uint64_t now, uint64_t before)
{
    return now > before ? (int64_t)MIN(now - before, MAX_COUNT) : 0;
}

/* The total, and then the longest. That is known only if the recording has seen it grow. */
static void fill_duration(int64_t *counts, struct table_duration now, struct table_duration before)
{
    counts[0] = lock_records_ns(increase(now.total, before.total));
    if (now.longest > before.longest)
        counts[1] = lock_records_ns(now.longest);
    else
        counts[1] = now.total > before.total ? UNKNOWN : 0;
}

/* counts is where one side's counters start. */
static void fill_waits(int64_t *counts, const struct table_use *now, const struct table_use *before)
{
    counts[COUNT_CONTENDED] = increase(now->contended, before->contended);
    counts[COUNT_TIMEOUTS] = increase(now->timeouts, before->timeouts);
    fill_duration(&counts[COUNT_WAIT], now->wait, before->wait);
}

static void fill_side(int64_t *counts, const struct table_use *now, const struct table_use *before)
{
    fill_waits(counts, now, before);
    counts[COUNT_ACQUISITIONS] = increase(now->count, before->count);
    fill_duration(&counts[COUNT_HOLD], now->hold, before->hold);
}

static void fill_condvar(int64_t *counts, const struct table_record *now,
                         const struct table_record *before)
{
    fill_waits(counts, &now->use, &before->use);
    counts[COUNT_WAITS] = increase(now->use.count, before->use.count);
    counts[COUNT_SIGNALS] = increase(now->signals, before->signals);
    counts[COUNT_BROADCASTS] = increase(now->broadcasts, before->broadcasts);
    counts[COUNT_UNHEARD] = increase(now->unheard, before->unheard);
    fill_duration(&counts[COUNT_CONTENDED_TIME], now->use.hold, before->use.hold);
}

static uint16_t flags_of(const struct table_record *record)
{
    static const struct {
        enum table_record_flag in_table;
        enum lock_flag in_profile;
    } pairs[] = {
        {RECORD_FIRST_USE, LOCK_FIRST_USE}, {RECORD_DESTROYED, LOCK_DESTROYED},
        {RECORD_REALTIME, LOCK_REALTIME},   {RECORD_INCONSISTENT, LOCK_INCONSISTENT},
        {RECORD_ROBUST, LOCK_ROBUST},       {RECORD_PROCESS_SHARED, LOCK_PROCESS_SHARED},
    };
    uint16_t flags = LOCK_COUNTED;

    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        flags |= record->flags & pairs[i].in_table ? pairs[i].in_profile : 0;
    return flags;
}

/* The profile lists types and protocols in pthread's order. */
static void fill_attributes(struct lock *lock, const struct table_record *record)
{
    if (lock->kind == LOCK_MUTEX && record->type <= PTHREAD_MUTEX_ADAPTIVE_NP)
        lock->type = LOCK_TYPE_NORMAL + record->type;
    if (lock->kind == LOCK_MUTEX && record->protocol <= PTHREAD_PRIO_PROTECT)
        lock->protocol = LOCK_PROTOCOL_NONE + record->protocol;
    if (lock->kind == LOCK_RWLOCK && record->type <= PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP)
        lock->type = LOCK_TYPE_PREFER_READER + record->type;
}

void lock_counts_fill(struct lock *lock, const struct table_record *record,
                      const struct table_record *before)
{
    lock->flags = flags_of(record);
    lock->instances = MIN(increase(record->successors, before->successors) + 1, UINT32_MAX);
    fill_attributes(lock, record);
    if (lock->kind == LOCK_CONDVAR) {
        fill_condvar(lock->counts, record, before);
        return;
    }
    fill_side(lock->counts, &record->use, &before->use);
    lock->counts[COUNT_OWNER_CHANGES] = increase(record->owner_changes, before->owner_changes);
    if (lock->kind == LOCK_RWLOCK)
        fill_side(&lock->counts[COUNT_READ_ACQUISITIONS], &record->reads, &before->reads);
}

bool lock_counts_differ(const struct table_record *record, const struct table_record *before)
{
    return memcmp(&record->use, &before->use, sizeof(record->use)) != 0 ||
           memcmp(&record->reads, &before->reads, sizeof(record->reads)) != 0;
}
