#include "findings/finders/schedules.h"

#include <stdlib.h>
#include <string.h>

#include "findings/ledger/run_settings.h"
#include "query/conditions.h"

static void apply_variable(const struct finder *finder, struct frame *loop)
{
    g_autoptr(GTree) settings =
        process_settings(finder->profile, summary_leading_process(finder->summary));
    g_autofree char *value = g_ascii_strdown(setting_value(settings, "OMP_SCHEDULE") ?: "", -1);
    const char *comma = strchr(value, ',');

    for (struct frame kind = {.schedule = SCHEDULE_STATIC}; kind.schedule <= SCHEDULE_GUIDED;
         kind.schedule++) {
        if (!strstr(value, construct_schedule_name(&kind)))
            continue;
        loop->schedule = kind.schedule;
        loop->chunk = comma ? (uint32_t)strtoul(comma + 1, NULL, 10) : 0;
    }
}

struct schedule_in_use schedule_of(const struct finder *finder, uint32_t construct)
{
    struct frame loop = *profile_frame(finder->profile, construct);
    bool is_chosen_at_run_time = loop.schedule == SCHEDULE_RUNTIME;

    if (is_chosen_at_run_time)
        apply_variable(finder, &loop);

    struct schedule_in_use schedule = {
        loop.schedule, loop.chunk, is_chosen_at_run_time && loop.schedule != SCHEDULE_RUNTIME, ""};
    g_autofree char *chunk = loop.chunk ? g_strdup_printf(",%u", loop.chunk) : g_strdup("");
    g_snprintf(schedule.text, sizeof(schedule.text),
               schedule.is_from_variable ? "OMP_SCHEDULE=%s%s" : "schedule(%s%s)",
               construct_schedule_name(&loop) ?: "unknown", chunk);
    if (schedule.is_from_variable && schedule.kind == SCHEDULE_DYNAMIC && !schedule.chunk)
        schedule.chunk = 1;
    return schedule;
}

char *schedule_advise(const struct schedule_in_use *schedule, struct proposal *proposal,
                      const char *wanted)
{
    if (!schedule->is_from_variable)
        return g_strdup_printf("Use schedule(%s)", wanted);
    proposal_set(proposal, "OMP_SCHEDULE", wanted);
    return proposal_settings_text(proposal);
}
