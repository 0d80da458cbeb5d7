/* Reads the memory of a process, and does not stop it. A thread's id works as a pid. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

/* Returns how many bytes there were. */
static inline size_t memory_read(pid_t pid, uint64_t address, void *to, size_t size)
{
    ssize_t got = process_vm_readv(pid, &(struct iovec){to, size}, 1,
                                   &(struct iovec){GSIZE_TO_POINTER(address), size}, 1, 0);

    return MAX(got, 0);
}

static inline bool memory_read_all(pid_t pid, uint64_t address, void *to, size_t size)
{
    return memory_read(pid, address, to, size) == size;
}
