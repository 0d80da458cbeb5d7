/* A target's table, mapped for reading. The target can change any byte of it at any time. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "abi/table.h"

struct shim_table {
    const char *bytes;
    size_t
        mapped;  /* at least TABLE_SIZE. A lock table is mostly unused, and mapped as it is read */
    size_t size; /* of its file, which cannot change */
    uint64_t address; /* in the target */
};

/* Closes fd, which is of a memfd or of a System V segment. */
struct shim_table *shim_table_open(int fd, bool is_segment, GError **error);
/* Takes over the mapping of a whole segment. */
struct shim_table *shim_table_adopt(void *segment, size_t size, GError **error);
void shim_table_free(struct shim_table *table);

/* Copies size bytes from offset. False if they are not all in the table. */
bool shim_table_read(struct shim_table *table, size_t offset, void *to, size_t size);

struct table_header shim_table_header(const struct shim_table *table);
struct table_region shim_table_region(const struct shim_table *table, uint32_t index);

/* Finds a thread's slot as BPF does. */
bool shim_table_find_slot(const struct shim_table *table, uint64_t thread_pointer, uint32_t own_tid,
                          struct table_thread *slot);
