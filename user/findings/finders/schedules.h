/* A loop's schedule as it ran, as far as its code and the settings show it. */
#pragma once

#include "findings/proposal.h"

struct schedule_in_use {
    enum loop_schedule kind; /* SCHEDULE_RUNTIME if the program chose it while it ran */
    uint32_t chunk;          /* 0 if it has none, or that is unknown */
    bool is_from_variable;   /* schedule(runtime), with OMP_SCHEDULE set */
    char text[48];           /* "schedule(dynamic,16)" or "OMP_SCHEDULE=dynamic,16" */
};

struct schedule_in_use schedule_of(const struct finder *finder, uint32_t construct);

/* "Use schedule(WANTED)", or "Set OMP_SCHEDULE=WANTED" and that setting. Free with g_free. */
char *schedule_advise(const struct schedule_in_use *schedule, struct proposal *proposal,
                      const char *wanted);
