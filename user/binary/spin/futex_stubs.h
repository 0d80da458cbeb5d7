/* The slow paths of glibc's own locks, told by their code, as they may have no name. */
#pragma once

#include "binary/module.h"

/* Whether the function around address only waits for such a lock, or wakes one of its waiters. */
bool is_futex_stub(struct module *module, uint64_t address);
