#pragma once

#include "abi/lock_table.h"

/*
 * Copies the calling thread's stack for the collector to unwind. An unwinder in the process would
 * allocate, and take the loader's lock.
 */
void stack_copy(struct table_copy *copy);
