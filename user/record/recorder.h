/* One whole recording, from the checks to the summary. It writes only to standard error. */
#pragma once

#include "profile/ending.h"
#include "record/pipeline/collector.h"
#include "target/launch/shims.h"

struct record_request {
    const char *output; /* "-", or a pattern as in output_name.h */
    struct collector_options collector;
    double seconds; /* 0 for no limit */
    double delay_s;
    enum shim shim;
    char **command; /* NULL to attach */
    GArray *pids;   /* pid_t */
    bool is_quiet;  /* no summary is printed */
};

/*
 * Returns false, having said why, if ompbpf failed. Else *ending is the command's, or unknown
 * without one. A command that has started is always waited for, and never ended except by a signal
 * that was sent to ompbpf.
 */
bool recorder_run(const struct record_request *request, struct ending *ending);
