/* The OMPT tool that both shims are. */
#pragma once

#include <omp-tools.h>

#include "ompt-shim/slot.h"

/* What ompt_start_tool() returns: NULL if the tool should not run. The table must be published. */
ompt_start_tool_result_t *tool_start(void);

/* Whether address is in the runtime that started the tool. */
bool tool_is_runtime_code(const void *address);

/* Each shim defines these for the runtime's locks. slot is the calling thread's. */
void tool_lock_created(struct table_lock lock);
void tool_lock_destroyed(struct table_lock lock);
void tool_lock_requested(struct slot *slot, struct table_lock lock);
void tool_lock_acquired(struct slot *slot, struct table_lock lock);
/* By the thread that holds it already. */
void tool_lock_reacquired(struct slot *slot, struct table_lock lock);
/* Comes after the unlock, so the next holder may have been reported already. */
void tool_lock_released(struct slot *slot, struct table_lock lock);
