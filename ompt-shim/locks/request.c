#include "ompt-shim/locks/request.h"

#include <errno.h>

#include "arch_cycles.h"
#include "ompt-shim/tool.h"

struct request request_begin_in(struct slot *slot, __u32 tid, struct table_lock lock,
                                enum access access)
{
    struct lock_table *table = published_lock_table();
    struct request request = {.lock = lock, .access = access, .tid = tid, .slot = slot};

    if (LIKELY(slot))
        request.thread = locking_thread(&table->header, slot);
    request.record = record_for_use(table, lock);
    if (UNLIKELY(!request.record))
        return request;
    request.lock.record = request.record->number;
    if (UNLIKELY(slot && LOAD(request.thread->realtime)))
        record_flag(request.record, RECORD_REALTIME);
    return request;
}

struct request request_begin(struct table_lock lock, enum access access)
{
    struct table_header *table = published_table();
    bool is_pthread = lock.kind >= TABLE_LOCK_MUTEX;

    /* libomp sleeps on pthread locks, which are not what its threads wait for. */
    if (UNLIKELY(!table || (is_pthread && tool_is_runtime_code((void *)lock.site))))
        return (struct request){.lock = lock, .access = access};

    __u32 tid = own_thread_id();
    return request_begin_in(slot_claim(table, (__u64)__builtin_thread_pointer(), tid), tid, lock,
                            access);
}

static void start_waiting(struct request *request)
{
    request->wait_start = read_cycles();
    if (request->slot)
        slot_begin_wait(request->slot, request->lock);
}

void request_wait(struct request *request)
{
    request->contended = true;
    start_waiting(request);
}

/* A holder sets held_since before it adds to the count, so none can slip between these loads. */
void request_may_wait(struct request *request)
{
    struct table_record *record = request->record;

    if (!record) {
        start_waiting(request);
        return;
    }
    request->watches_count = true;
    request->count_before = LOAD(record->use.count);
    request->contended = LOAD(record->held_since) && LOAD(record->owner) != request->tid;
    if (request->contended || LOAD(record->use.contended))
        start_waiting(request);
    else if (request->slot) /* It can still lose a race, but that is not worth a clock read. */
        slot_begin_wait(request->slot, request->lock);
}

static struct table_use *use_of(const struct request *request)
{
    return request->access == ACCESS_READ ? &request->record->reads : &request->record->use;
}

static void count_contention(const struct request *request, __u64 now)
{
    struct table_use *use = use_of(request);

    if (LIKELY(!request->contended &&
               !(request->watches_count && use->count != request->count_before)))
        return;
    /* With no start, it lost a race for a free lock: it has waited since the winner took it. */
    __u64 start = request->wait_start ? request->wait_start : request->record->last_taken;
    INCREMENT(use->contended);
    duration_add_atomically(&use->wait, cycles_between(start, now));
}

static void grant_read(const struct request *request, __u64 now)
{
    struct locking_thread *thread = request->thread;

    INCREMENT(request->record->reads.count);
    if (thread && thread->read_hold_count < MAX_READ_HOLDS)
        thread->read_holds[thread->read_hold_count++] =
            (struct read_hold){request->lock.address, now};
}

/* Whoever takes held_since away, the next holder or the last, counts the hold. */
static void end_unreported_hold(struct table_record *record, __u64 now)
{
    __u64 since = __atomic_exchange_n(&record->held_since, now, __ATOMIC_ACQ_REL);

    if (since)
        duration_add_atomically(&record->use.hold, cycles_between(since, now));
}

static void grant_exclusive(const struct request *request, __u64 now)
{
    struct table_record *record = request->record;

    if (UNLIKELY(record->owner != request->tid)) {
        record->owner_changes += record->owner != 0;
        record->partner = (__u64)__builtin_thread_pointer();
        STORE(record->owner, request->tid);
    }
    record->depth = 1;
    record->last_taken = now;
    if (request->access == ACCESS_REPORTED && UNLIKELY(LOAD(record->held_since)))
        end_unreported_hold(record, now);
    STORE(record->held_since, now);
    if (UNLIKELY(request->lock.kind == TABLE_LOCK_ORDERED))
        INCREMENT(record->use.count); /* libgomp's teams share one record. */
    else
        STORE(record->use.count, record->use.count + 1);
}

static bool is_held_by(const struct table_record *record, __u32 tid)
{
    return LOAD(record->owner) == tid && LOAD(record->held_since);
}

void request_granted(struct request *request)
{
    struct table_record *record = request->record;

    if (record && request->access == ACCESS_RECURSIVE && is_held_by(record, request->tid)) {
        record->depth++;
        STORE(record->use.count, record->use.count + 1);
        if (request->slot)
            slot_end_wait(request->slot);
        return;
    }
    if (request->slot)
        slot_hold(request->slot, request->lock);
    if (!record)
        return;

    __u64 now = read_cycles();
    count_contention(request, now);
    if (request->access == ACCESS_READ)
        grant_read(request, now);
    else
        grant_exclusive(request, now);
}

static void request_failed(const struct request *request, int result)
{
    if (request->slot)
        slot_end_wait(request->slot);
    if (result != ETIMEDOUT || !request->record)
        return;
    INCREMENT(use_of(request)->timeouts);
    if (request->wait_start)
        duration_add_atomically(&use_of(request)->wait,
                                cycles_between(request->wait_start, read_cycles()));
}

int request_end(struct request *request, int result)
{
    if (LIKELY(result == 0 || result == EOWNERDEAD))
        request_granted(request);
    else
        request_failed(request, result);
    return result;
}

static void end_exclusive_hold(struct table_record *record)
{
    __u64 cycles = cycles_between(record->held_since, read_cycles());

    STORE(record->held_since, 0);
    STORE(record->use.hold.total, record->use.hold.total + cycles);
    if (cycles > record->use.hold.longest)
        STORE(record->use.hold.longest, cycles);
}

static void end_reported_hold(struct table_record *record, __u32 tid)
{
    __u64 since = LOAD(record->held_since);

    if (since && LOAD(record->owner) == tid &&
        __atomic_compare_exchange_n(&record->held_since, &since, 0, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_RELAXED))
        duration_add_atomically(&record->use.hold, cycles_between(since, read_cycles()));
}

/* Returns whether the thread has no other read hold on the lock. */
static bool end_read_hold(struct table_record *record, struct locking_thread *thread)
{
    bool ended = false;

    for (__u32 i = thread->read_hold_count; i-- > 0;) {
        struct read_hold *hold = &thread->read_holds[i];

        if (hold->address != record->address)
            continue;
        if (ended)
            return false;
        duration_add_atomically(&record->reads.hold, cycles_between(hold->since, read_cycles()));
        *hold = thread->read_holds[--thread->read_hold_count];
        ended = true;
    }
    return true;
}

/* Else the thread that took it would be blamed for every later wait. */
static void release_for_holder(struct lock_table *table, struct table_record *record)
{
    struct slot *slot = slot_find(&table->header, record->partner);

    for (__u32 i = 0; slot && i < TABLE_MAX_HELD; i++) {
        __u64 address = record->address;

        __atomic_compare_exchange_n(&slot->thread.held[i].address, &address, 0, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    }
    end_exclusive_hold(record);
}

/* glibc refuses this for some types of mutex, and carries it out for every other lock. */
OUT_OF_LINE static void release_foreign(struct lock_table *table, struct table_record *record)
{
    bool refused = record->type == PTHREAD_MUTEX_RECURSIVE ||
                   record->type == PTHREAD_MUTEX_ERRORCHECK ||
                   record->protocol == PTHREAD_PRIO_INHERIT || record->flags & RECORD_ROBUST;

    /* It may have been taken before the fork that made this table. */
    if (!record->use.count)
        return;
    record_flag(record, RECORD_INCONSISTENT);
    if (!refused && LOAD(record->held_since))
        release_for_holder(table, record);
}

/* Returns whether the thread has stopped holding the lock. */
static bool count_release(struct lock_table *table, struct table_record *record, struct slot *slot,
                          enum access access)
{
    __u32 tid = slot ? slot->thread.tid : own_thread_id();

    if (access == ACCESS_REPORTED) {
        end_reported_hold(record, tid);
    } else if (LIKELY(is_held_by(record, tid))) {
        if (UNLIKELY(--record->depth > 0))
            return false;
        end_exclusive_hold(record);
    } else if (access == ACCESS_READ) {
        return !slot || end_read_hold(record, locking_thread(&table->header, slot));
    } else {
        release_foreign(table, record);
    }
    return true;
}

void lock_release(struct table_lock lock, enum access access)
{
    struct lock_table *table = published_lock_table();

    if (!table)
        return;

    struct slot *slot = slot_find(&table->header, (__u64)__builtin_thread_pointer());
    struct table_record *record = record_find(table, lock);
    if ((!record || count_release(table, record, slot, access)) && slot)
        slot_release(slot, lock.address);
}

bool lock_is_own(struct table_lock lock)
{
    struct lock_table *table = published_lock_table();
    struct table_record *record = table ? record_find(table, lock) : NULL;

    return record && is_held_by(record, own_thread_id());
}
