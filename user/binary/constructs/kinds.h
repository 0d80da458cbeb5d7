/* The kinds of construct and of schedule. Profiles store these values. */
#pragma once

enum construct_kind {
    CONSTRUCT_BODY, /* the rest of a region */
    CONSTRUCT_LOOP,
    CONSTRUCT_SINGLE,
    CONSTRUCT_SECTIONS,
    CONSTRUCT_TASKLOOP,
    CONSTRUCT_BARRIER,
    CONSTRUCT_KIND_COUNT,
};

enum loop_schedule {
    SCHEDULE_UNKNOWN,
    SCHEDULE_STATIC,
    SCHEDULE_DYNAMIC,
    SCHEDULE_GUIDED,
    SCHEDULE_RUNTIME,
    SCHEDULE_AUTO,
    SCHEDULE_COUNT,
};
