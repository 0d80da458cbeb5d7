/* What the kernel does for a stack that was sampled in kernel mode, by its functions' names. */
#pragma once

#include "profile/profile.h"

enum kernel_work {
    KERNEL_INTERRUPT, /* the machine's business, which lands on whatever line is running */
    KERNEL_MEMORY,    /* page faults and mappings */
    KERNEL_SYSTEM_CALL,
};

enum kernel_work kernel_work_of(const struct profile *profile, uint32_t stack);

bool kernel_gives_memory_back(const struct profile *profile, uint32_t stack);
