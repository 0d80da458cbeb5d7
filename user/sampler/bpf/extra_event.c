#include "sampler/bpf/extra_event.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "target/perf.h"

/* Prime, so that a loop that faults on several arrays in turn shows all of them. */
#define FAULTS_PER_SAMPLE 31

struct event_kind {
    const char *name;
    uint32_t type;
    uint64_t config;
    uint64_t period; /* 0 to let the kernel hold a rate */
};

/* Faults come in bursts, which the kernel's rate control weighs badly: they get a fixed period. */
static const struct event_kind kinds[] = {
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, FAULTS_PER_SAMPLE},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, FAULTS_PER_SAMPLE},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, 1},
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 0},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 0},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, 0},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, 0},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 0},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, 0},
    {"stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, 0},
    {"stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND, 0},
};

struct extra_event {
    const struct event_kind *kind;
    uint32_t frequency_hz;
    const struct programs *programs;
    int *fds; /* by CPU; -1 while it is offline */
    unsigned fd_count;
};

static const struct event_kind *find_kind(const char *name, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (strcmp(kinds[i].name, name) == 0)
            return &kinds[i];
        g_string_append_printf(known, "%s%s", i ? ", " : "", kinds[i].name);
    }
    fail(error, "unknown event '%s'\nthe events are %s", name, known->str);
    return NULL;
}

bool extra_event_check(const char *name, GError **error)
{
    return find_kind(name, error);
}

static bool explain_failure(const struct event_kind *kind, GError **error)
{
    if (kind->type == PERF_TYPE_HARDWARE && (errno == ENOENT || errno == EOPNOTSUPP))
        return fail(error,
                    "cannot sample %s: this machine has no hardware counter (PMU) for it\n"
                    "most virtual machines have none; -e page-faults works everywhere",
                    kind->name);
    return fail(error, "cannot sample %s: %s", kind->name, g_strerror(errno));
}

bool extra_event_watch_cpu(struct extra_event *event, unsigned cpu, GError **error)
{
    const struct event_kind *kind = event->kind;
    struct perf_event_attr attributes = {
        .type = kind->type,
        .config = kind->config,
        .sample_period = kind->period ? kind->period : event->frequency_hz,
        .freq = !kind->period,
    };

    if (event->fds[cpu] >= 0)
        close(event->fds[cpu]);
    event->fds[cpu] = perf_open_with_program(attributes, cpu, programs_event_fd(event->programs));
    return event->fds[cpu] >= 0 || errno == ENODEV || explain_failure(kind, error);
}

struct extra_event *extra_event_open(const char *name, uint32_t frequency_hz,
                                     const struct programs *programs, GError **error)
{
    const struct event_kind *kind = find_kind(name, error);

    if (!kind)
        return NULL;

    struct extra_event *event = g_new(struct extra_event, 1);
    *event = (struct extra_event){kind, frequency_hz, programs,
                                  .fds = g_new(int, programs_cpu_count(programs))};
    while (event->fd_count < programs_cpu_count(programs)) {
        event->fds[event->fd_count] = -1;
        if (!extra_event_watch_cpu(event, event->fd_count++, error)) {
            extra_event_free(event);
            return NULL;
        }
    }
    return event;
}

void extra_event_free(struct extra_event *event)
{
    if (!event)
        return;
    for (unsigned cpu = 0; cpu < event->fd_count; cpu++) {
        if (event->fds[cpu] >= 0)
            close(event->fds[cpu]);
    }
    g_free(event->fds);
    g_free(event);
}
