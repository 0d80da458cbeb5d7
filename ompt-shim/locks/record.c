#include "ompt-shim/locks/record.h"

#include "arch_cycles.h"
#include "ompt-shim/locks/libc.h"
#include "ompt-shim/locks/memory/growth.h"
#include "ompt-shim/locks/stack_copy.h"

/* So that an array of locks leaves some copies for the rest of the program. */
#define MAX_COPIES_BY_SITE 512
#define MAX_ATTEMPTS 64

typedef __u32 __attribute__((may_alias)) mark_t;

/*
 * std::mutex and its like are never initialized or destroyed by a call, only overwritten. To see
 * that an address holds a new lock, the shim marks a word of it that glibc leaves unused.
 */
static mark_t *mark_of(struct table_lock lock)
{
    pthread_mutex_t *mutex = (pthread_mutex_t *)lock.address;
    pthread_rwlock_t *rwlock = (pthread_rwlock_t *)lock.address;

    if (lock.kind == TABLE_LOCK_MUTEX && !(mutex_kind(mutex) & (MUTEX_ROBUST | MUTEX_SHARED)))
        return (mark_t *)&mutex->__data.__list.__prev;
    if (lock.kind == TABLE_LOCK_RWLOCK && !rwlock->__data.__shared)
        return (mark_t *)&rwlock->__data.__pad2;
    return NULL;
}

/* The bucket that has the address or is empty, and its value. NULL if there is neither. */
OUT_OF_LINE static __u32 *find_bucket(struct lock_table *table, __u64 address, __u32 *number)
{
    for (__u32 probe = 0; probe < TABLE_MAX_BUCKET_PROBES; probe++) {
        __u32 *buckets =
            probe < TABLE_NEAR_PROBES ? table->near_buckets : growth_far_buckets(table);

        if (!buckets)
            break;

        __u32 *bucket = &buckets[table_bucket_index(address, probe)];
        *number = LOAD(*bucket);
        if (!*number || record_at(table, *number)->address == address)
            return bucket;
    }
    *number = 0;
    return NULL;
}

static bool is_live(struct lock_table *table, __u32 number, struct table_lock lock)
{
    struct table_record *record = record_at(table, number);
    __u32 flags = LOAD(record->flags);

    /* Record 0 is of no kind. */
    if (UNLIKELY(flags & RECORD_DESTROYED || record->kind != lock.kind))
        return false;
    if (!(flags & RECORD_MARKED))
        return true;

    mark_t *mark = mark_of(lock);
    return LIKELY(mark && LOAD(*mark) == number);
}

struct table_record *record_find(struct lock_table *table, struct table_lock lock)
{
    __u32 number = LOAD(table->near_buckets[table_bucket_index(lock.address, 0)]);

    if (UNLIKELY(record_at(table, number)->address != lock.address))
        find_bucket(table, lock.address, &number);
    return is_live(table, number, lock) ? record_at(table, number) : NULL;
}

static void describe_attributes(struct table_record *record)
{
    if (record->kind == TABLE_LOCK_MUTEX) {
        int kind = mutex_kind((pthread_mutex_t *)record->address);

        record->type = kind & MUTEX_TYPE_MASK;
        if (kind & (MUTEX_INHERITS | MUTEX_PROTECTS))
            record->protocol = kind & MUTEX_INHERITS ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_PROTECT;
        /* glibc sets the shared bit in every robust mutex. */
        if (kind & (MUTEX_ROBUST | MUTEX_SHARED))
            record->flags |= kind & MUTEX_ROBUST ? RECORD_ROBUST : RECORD_PROCESS_SHARED;
    } else if (record->kind == TABLE_LOCK_RWLOCK) {
        const pthread_rwlock_t *rwlock = (pthread_rwlock_t *)record->address;

        record->type = rwlock->__data.__flags;
        if (rwlock->__data.__shared)
            record->flags |= RECORD_PROCESS_SHARED;
    }
}

/* The next number from 1 to limit, or 0. */
static __u32 take_number(__u32 *taken, __u32 limit)
{
    __u32 number = LOAD(*taken) < limit ? INCREMENT(*taken) + 1 : 0;

    return number <= limit ? number : 0;
}

static __u32 copy_creation_stack(struct lock_table *table, __u64 site)
{
    __u32 *site_copies = &table->copies_by_site[table_hash(site, TABLE_COPY_SITE_BITS)];

    if (!take_number(site_copies, MAX_COPIES_BY_SITE))
        return 0;

    __u32 number = take_number(&table->copies_taken, TABLE_COPY_COUNT);
    struct table_copy *copy = number ? growth_map_copy(table, number) : NULL;
    if (!copy)
        return 0;
    stack_copy(copy);
    growth_unmap_copy(copy);
    return number;
}

static __u32 new_record(struct lock_table *table, struct table_lock lock, __u32 flags)
{
    __u32 number = take_number(&table->records_taken, TABLE_RECORD_COUNT);
    struct table_record *record = number ? growth_map_record(table, number) : NULL;

    if (!record)
        return 0;
    record->address = lock.address;
    record->number = number;
    record->kind = lock.kind;
    record->flags = flags;
    record->site = lock.site;
    record->created = read_cycles();
    describe_attributes(record);
    record->copy = copy_creation_stack(table, lock.site);
    return number;
}

static struct table_record *put_in_use(struct lock_table *table, __u32 number,
                                       struct table_lock lock)
{
    mark_t *mark = mark_of(lock);

    if (mark)
        STORE(*mark, number);
    __atomic_fetch_or(&record_at(table, number)->flags, RECORD_IN_USE | (mark ? RECORD_MARKED : 0),
                      __ATOMIC_RELEASE);
    return record_at(table, number);
}

/* Once half the records are gone, short-lived locks must not take the rest. */
static bool inherit_record(struct lock_table *table, __u32 number, struct table_lock lock)
{
    struct table_record *record = record_at(table, number);

    if (!number || LOAD(table->records_taken) < TABLE_RECORD_COUNT / 2 ||
        record->kind != lock.kind || record->site != lock.site)
        return false;
    __atomic_fetch_and(&record->flags, ~(RECORD_DESTROYED | RECORD_MARKED), __ATOMIC_RELEASE);
    INCREMENT(record->successors);
    return true;
}

/* Threads that use a lock for the first time race for its bucket; the losers look again. */
OUT_OF_LINE static struct table_record *add_record(struct lock_table *table, struct table_lock lock,
                                                   __u32 flags)
{
    __u32 number = 0;

    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        __u32 previous;
        __u32 *bucket = find_bucket(table, lock.address, &previous);

        if (flags & RECORD_FIRST_USE && is_live(table, previous, lock))
            return record_at(table, previous);
        if (inherit_record(table, previous, lock))
            return put_in_use(table, previous, lock);
        if (previous)
            record_flag(record_at(table, previous), RECORD_DESTROYED);
        if (bucket && !number)
            number = new_record(table, lock, flags);
        if (!bucket || !number)
            break;
        if (__atomic_compare_exchange_n(bucket, &previous, number, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_RELAXED))
            return put_in_use(table, number, lock);
    }
    return NULL;
}

struct table_record *record_for_use(struct lock_table *table, struct table_lock lock)
{
    struct table_record *record = record_find(table, lock);

    if (LIKELY(record))
        return record;
    record = add_record(table, lock, RECORD_FIRST_USE);
    if (!record)
        INCREMENT(table->calls_without_record);
    return record;
}

void record_create(struct table_lock lock)
{
    struct lock_table *table = published_lock_table();

    if (table && !add_record(table, lock, 0))
        INCREMENT(table->calls_without_record);
}

/* Does not look at the lock itself, which is gone. */
void record_destroy(struct table_lock lock)
{
    struct lock_table *table = published_lock_table();
    __u32 number = 0;

    if (table)
        find_bucket(table, lock.address, &number);
    if (number)
        record_flag(record_at(table, number), RECORD_DESTROYED);
}

void duration_add_atomically(struct table_duration *duration, __u64 cycles)
{
    __u64 longest = LOAD(duration->longest);

    __atomic_fetch_add(&duration->total, cycles, __ATOMIC_RELAXED);
    while (cycles > longest &&
           !__atomic_compare_exchange_n(&duration->longest, &longest, cycles, true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}
