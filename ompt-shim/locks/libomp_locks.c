/* libomp's locks and sections, as OMPT reports them. */
#include "ompt-shim/locks/request.h"
#include "ompt-shim/tool.h"

/* By slot: the request that the runtime announced last. */
static struct {
    _Alignas(64) struct request request;
} pending[TABLE_SLOT_COUNT];

static struct request *pending_request(struct slot *slot)
{
    return &pending[slot_index(published_table(), slot)].request;
}

void tool_lock_created(struct table_lock lock)
{
    record_create(lock);
}

void tool_lock_destroyed(struct table_lock lock)
{
    record_destroy(lock);
}

void tool_lock_requested(struct slot *slot, struct table_lock lock)
{
    struct request *request = pending_request(slot);

    *request = request_begin_in(slot, slot->thread.tid, lock, ACCESS_REPORTED);
    request_may_wait(request);
}

/* A test that succeeds was never requested. */
static struct request *take_request(struct slot *slot, struct table_lock lock)
{
    struct request *request = pending_request(slot);

    if (UNLIKELY(!slot->thread.status.awaits_lock || request->lock.address != lock.address))
        *request = request_begin_in(slot, slot->thread.tid, lock, ACCESS_REPORTED);
    return request;
}

void tool_lock_acquired(struct slot *slot, struct table_lock lock)
{
    request_granted(take_request(slot, lock));
}

void tool_lock_reacquired(struct slot *slot, struct table_lock lock)
{
    struct table_record *record = take_request(slot, lock)->record;

    if (record)
        INCREMENT(record->use.count);
    slot_end_wait(slot);
}

void tool_lock_released(struct slot *slot, struct table_lock lock)
{
    lock_release(lock, ACCESS_REPORTED);
}
