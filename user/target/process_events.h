/*
 * perf's records of fork, exec and executable mappings, for the whole machine. Events that a
 * target inherits would do too, but they slow each of its context switches.
 */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum process_event_type {
    PROCESS_FORKED,
    PROCESS_EXECUTED,
    PROCESS_MAPPED,
    PROCESS_EVENTS_LOST,
};

struct process_event {
    enum process_event_type type;
    uint64_t time_ns;
    pid_t pid;
    pid_t tid;
    pid_t parent;
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode;
    char *path;
};

typedef void process_event_handler(void *data, const struct process_event *event);

/* Whether a record, which must end with its time, is of such an event. Free the event's path. */
bool process_event_decode(const struct perf_event_header *header, struct process_event *event);

struct process_events;

struct process_events *process_events_open(unsigned cpu_count, GError **error);
void process_events_free(struct process_events *events);

/* For a CPU that has come online. The next read reports what it did until now as lost. */
bool process_events_watch_cpu(struct process_events *events, unsigned cpu, GError **error);

/* Readable when there is something to read. */
int process_events_fd(const struct process_events *events);

/* Handles everything that happened before the call, in order. */
void process_events_read(struct process_events *events, process_event_handler *handle, void *data);

/* Handles a PROCESS_MAPPED for each executable or shared mapping that a thread has now. */
void process_events_from_maps(pid_t pid, pid_t tid, uint64_t time_ns, process_event_handler *handle,
                              void *data);
