/* A metric chooses which of a profile's totals a view of stacks adds up. */
#pragma once

#include "profile/profile.h"

enum metric {
    METRIC_TIME,  /* all thread time */
    METRIC_CPU,   /* on a CPU, spinning included */
    METRIC_WORK,  /* the state `work` */
    METRIC_WAIT,  /* the five waits, where they happen */
    METRIC_BLAME, /* the same time, on the stacks that caused it */
    METRIC_EVENT, /* the event of `record -e`: a count, where the others are nanoseconds */
    METRIC_COUNT,
};

const char *metric_name(enum metric metric);
/* A few words for a title, such as "waiting, where it happens". */
const char *metric_description(enum metric metric);
bool metric_parse(const char *name, enum metric *metric, GError **error);

bool metric_includes(enum metric metric, const struct context *context);
/* A set: bit N is on if metric N includes the context. */
uint32_t metrics_of(const struct context *context);

/* False for `event` in a recording made without one. */
bool metric_is_recorded(enum metric metric, const struct profile *profile);
