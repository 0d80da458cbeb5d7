#include "findings/activity/kernel_work.h"

#include "arch_kernel.h"
#include "profile/place.h"

enum kernel_work kernel_work_of(const struct profile *profile, uint32_t stack)
{
    /* Unmapping on one CPU interrupts the others. */
    static const char *const unmapping_words[] = {"flush_tlb", NULL};
    static const char *const interrupt_words[] = {ARCH_INTERRUPT_WORDS, NULL};
    static const char *const memory_words[] = {
        "page_fault", "mm_fault", "mmap", "munmap", "mremap", "madvise", "mprotect", "brk", NULL,
    };
    /* These fault pages in too, but no change to the heap would make them go away. */
    static const char *const transfer_words[] = {"sys_read", "sys_pread", "sys_write", "sys_pwrite",
                                                 "execve",   "do_exit",   NULL};

    if (place_calls_any(profile, stack, interrupt_words))
        return place_calls_any(profile, stack, unmapping_words) ? KERNEL_MEMORY : KERNEL_INTERRUPT;
    return place_calls_any(profile, stack, memory_words) &&
                   !place_calls_any(profile, stack, transfer_words)
               ? KERNEL_MEMORY
               : KERNEL_SYSTEM_CALL;
}

bool kernel_gives_memory_back(const struct profile *profile, uint32_t stack)
{
    static const char *const words[] = {"munmap", "madvise", "brk", NULL};

    return place_calls_any(profile, stack, words);
}
