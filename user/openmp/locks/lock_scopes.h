/*
 * Deduces from the machine code that a thread holds a lock: in one of its frames, every path to
 * where it is takes the lock and does not release it. That needs no shim, but a lock that is not a
 * static object cannot be told from others of its kind.
 */
#pragma once

#include "openmp/locks/lock_names.h"

struct lock_scopes;

struct lock_scopes *lock_scopes_new(struct code_points *points);
void lock_scopes_free(struct lock_scopes *scopes);

/* A stack that ends at the user's call that took the lock, under DEDUCED_MARKER; or 0. */
uint32_t lock_scopes_find(struct lock_scopes *scopes, const struct code_stack *stack,
                          enum lock_kind kind, const struct lock_call *lock);

/* The same for whichever critical section the stack is in, within its innermost region. */
uint32_t lock_scopes_section(struct lock_scopes *scopes, const struct code_stack *stack);
