/* The perf event of `record -e`. */
#pragma once

#include "sampler/bpf/programs.h"

struct extra_event;

/* Checks the name alone, so that a mistake is refused before anything is loaded. */
bool extra_event_check(const char *name, GError **error);

/* Samples the event on every CPU, a hardware one at about frequency_hz. */
struct extra_event *extra_event_open(const char *name, uint32_t frequency_hz,
                                     const struct programs *programs, GError **error);
void extra_event_free(struct extra_event *event);

/* Opens the event anew on one CPU. An offline CPU is no error. */
bool extra_event_watch_cpu(struct extra_event *event, unsigned cpu, GError **error);
