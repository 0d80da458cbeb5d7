/* The ring buffers, one for each CPU, through which BPF sends its records. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct buffers;

/* The record is valid only during the call. It starts with its enum record_type. */
typedef void record_handler(void *data, const void *record);

/* The size of each, for a rate and a machine. */
uint32_t buffers_size(uint64_t period_ns, unsigned cpu_count);

/* NULL, with errno set, on failure. */
struct buffers *buffers_open(unsigned cpu_count, uint32_t size, record_handler *handle, void *data);
void buffers_free(struct buffers *buffers);

/* The maps, by CPU. */
const int *buffers_map_fds(const struct buffers *buffers);

/* Readable when the buffers should be emptied ahead of time. */
int buffers_wake_fd(const struct buffers *buffers);

/* Gives the handler every record so far, in each CPU's order and on the caller's thread. */
void buffers_consume(struct buffers *buffers);

/*
 * The caller says when it waits on the wake fd. After that, records are put by for it. False if
 * there are some already, and it must not wait.
 */
bool buffers_begin_watch(struct buffers *buffers);
void buffers_end_watch(struct buffers *buffers);
