#include "query/stacks/metric.h"

#include <string.h>

#include "base/error.h"

static const struct {
    const char *name;
    const char *description;
} metrics[METRIC_COUNT] = {
    [METRIC_TIME] = {"time", "all thread time"},
    [METRIC_CPU] = {"cpu", "time on a CPU, spinning included"},
    [METRIC_WORK] = {"work", "time running the program's code"},
    [METRIC_WAIT] = {"wait", "waiting, where it happens"},
    [METRIC_BLAME] = {"blame", "waiting, on the code that caused it"},
    [METRIC_EVENT] = {"event", "occurrences of the extra event"},
};

const char *metric_name(enum metric metric)
{
    return metrics[metric].name;
}

const char *metric_description(enum metric metric)
{
    return metrics[metric].description;
}

bool metric_parse(const char *name, enum metric *metric, GError **error)
{
    for (enum metric candidate = 0; candidate < METRIC_COUNT; candidate++) {
        if (strcmp(metrics[candidate].name, name) == 0) {
            *metric = candidate;
            return true;
        }
    }
    return fail(error, "unknown metric '%s': use time, cpu, work, wait, blame or event", name);
}

bool metric_includes(enum metric metric, const struct context *context)
{
    bool is_time = context->measure == MEASURE_TIME;

    switch (metric) {
    case METRIC_CPU:
        return is_time && (context->flags & CONTEXT_ON_CPU);
    case METRIC_WORK:
        return is_time && context->state == STATE_WORK;
    case METRIC_WAIT:
        return is_time && state_is_wait(context->state);
    case METRIC_BLAME:
        return context->measure == MEASURE_BLAME;
    case METRIC_EVENT:
        return context->measure == MEASURE_EVENT;
    default:
        return is_time;
    }
}

uint32_t metrics_of(const struct context *context)
{
    uint32_t set = 0;

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        set |= (uint32_t)metric_includes(metric, context) << metric;
    return set;
}

bool metric_is_recorded(enum metric metric, const struct profile *profile)
{
    return metric != METRIC_EVENT || profile->recording.event;
}
