/* What only libompbpf.so has: it lists who holds and awaits a lock, and keeps no statistics. */
#include "ompt-shim/tool.h"

static void prepare_table(void *table)
{
    publish_memory(table, TABLE_SIZE);
}

static void create_table(void)
{
    publish_memfd(TABLE_SIZE, prepare_table);
}

SHIM_EXPORT ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    publish_table(0, create_table);
    return tool_start();
}

void tool_lock_created(struct table_lock lock)
{
}

void tool_lock_destroyed(struct table_lock lock)
{
}

void tool_lock_requested(struct slot *slot, struct table_lock lock)
{
    slot_begin_wait(slot, lock);
}

void tool_lock_acquired(struct slot *slot, struct table_lock lock)
{
    slot_hold(slot, lock);
}

void tool_lock_reacquired(struct slot *slot, struct table_lock lock)
{
    slot_end_wait(slot);
}

void tool_lock_released(struct slot *slot, struct table_lock lock)
{
    slot_release(slot, lock.address);
}
