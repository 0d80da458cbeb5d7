/*
 * The kernel counts steal time for each CPU, and a stolen thread looks as if it ran. So each thread
 * is given the share of its time on a CPU that was stolen from that CPU's busy time meanwhile.
 */
#include "record/pipeline/cpu_use.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/cpu_mask.h"

/* The counters move in steps of 10 ms, so a much shorter time gives no share. */
#define SHORTEST_WINDOW_NS (500 * NS_PER_MS)

/* Of a CPU's line in /proc/stat. */
enum stat_column {
    COLUMN_IDLE = 3,
    COLUMN_IO_WAIT,
    COLUMN_STEAL = 7,
};

struct cpu_times {
    uint64_t busy; /* with the stolen time */
    uint64_t stolen;
};

struct cpu_steal {
    struct cpu_times window_start;
    struct cpu_times next_window_start;
    double share;
    bool is_known;
};

/* A thread's ticks on one CPU. Stays are numbered from 1. */
struct stay {
    uint32_t thread;
    uint32_t cpu;
    uint64_t ticks;
    guint earlier; /* the thread's stay on another CPU, or 0 */
};

struct cpu_use {
    struct profile *profile;
    GArray *stays;       /* since the last update */
    GArray *latest_stay; /* guint, by thread; or 0 */
    uint64_t next_window_start_ns;
    struct cpu_steal cpus[CPU_MASK_CAPACITY];
};

static struct cpu_times parse_times(char *columns)
{
    struct cpu_times times = {0};

    for (int column = 0; column <= COLUMN_STEAL; column++) {
        uint64_t time = strtoull(columns, &columns, 10);

        times.busy += column == COLUMN_IDLE || column == COLUMN_IO_WAIT ? 0 : time;
        times.stolen = time;
    }
    return times;
}

static void update_share(struct cpu_steal *cpu, struct cpu_times now, bool moves_window)
{
    if (!cpu->is_known)
        *cpu = (struct cpu_steal){now, now, .is_known = true};
    if (moves_window) {
        cpu->window_start = cpu->next_window_start;
        cpu->next_window_start = now;
    }

    struct cpu_times start = cpu->window_start;
    if (now.busy > start.busy && now.stolen >= start.stolen)
        cpu->share = MIN((double)(now.stolen - start.stolen) / (double)(now.busy - start.busy), 1);
}

static void read_steal(struct cpu_use *use)
{
    g_autofree char *stat = NULL;
    bool moves_window = monotonic_ns() - use->next_window_start_ns >= SHORTEST_WINDOW_NS;

    if (!g_file_get_contents("/proc/stat", &stat, NULL, NULL))
        return;
    if (moves_window)
        use->next_window_start_ns = monotonic_ns();
    for (char *at = stat; (at = strstr(at, "\ncpu"));) {
        unsigned long cpu = strtoul(at + strlen("\ncpu"), &at, 10);

        if (cpu < CPU_MASK_CAPACITY)
            update_share(&use->cpus[cpu], parse_times(at), moves_window);
    }
}

struct cpu_use *cpu_use_new(struct profile *profile)
{
    struct cpu_use *use = g_new0(struct cpu_use, 1);

    use->profile = profile;
    use->stays = g_array_new(FALSE, FALSE, sizeof(struct stay));
    use->latest_stay = g_array_new(FALSE, TRUE, sizeof(guint));
    read_steal(use);
    return use;
}

void cpu_use_free(struct cpu_use *use)
{
    if (!use)
        return;
    g_array_unref(use->stays);
    g_array_unref(use->latest_stay);
    g_free(use);
}

static struct stay *stay_numbered(const struct cpu_use *use, guint number)
{
    return &g_array_index(use->stays, struct stay, number - 1);
}

static guint *latest_stay(const struct cpu_use *use, uint32_t thread)
{
    return &g_array_index(use->latest_stay, guint, thread);
}

/* A program takes over the row of a launcher such as taskset, but not the CPUs that it ran on. */
static void begin_row(struct cpu_use *use, uint32_t thread)
{
    g_array_set_size(use->latest_stay, MAX(use->latest_stay->len, thread + 1));
    *latest_stay(use, thread) = 0;
    profile_thread(use->profile, thread)->seen_cpus = profile_intern_string(use->profile, "");
}

void cpu_use_add(struct cpu_use *use, uint32_t thread, const struct sample *sample)
{
    uint32_t cpu = sample->observation->cpu;
    bool is_running = sample->observation->flags & OBSERVED_ON_CPU;

    if (!is_running && !sample->is_new)
        return;
    if (!profile_thread(use->profile, thread)->seen_cpus)
        begin_row(use, thread);
    if (!sample_has_cpu(sample))
        return;

    guint *latest = latest_stay(use, thread);
    guint number = *latest;

    while (number && stay_numbered(use, number)->cpu != cpu)
        number = stay_numbered(use, number)->earlier;
    if (!number) {
        g_array_append_vals(use->stays, &(struct stay){thread, cpu, 0, *latest}, 1);
        number = *latest = use->stays->len;
    }
    stay_numbered(use, number)->ticks += is_running;
}

static void take_in_stays(struct cpu_use *use, uint32_t thread)
{
    struct thread *row = profile_thread(use->profile, thread);
    struct cpu_mask seen = cpu_mask_parse(profile_string(use->profile, row->seen_cpus) ?: "");
    unsigned known_count = cpu_mask_count(&seen);

    for (guint *latest = latest_stay(use, thread); *latest;) {
        const struct stay *stay = stay_numbered(use, *latest);
        const struct cpu_steal *cpu = &use->cpus[stay->cpu % CPU_MASK_CAPACITY];
        uint64_t ns =
            cpu->is_known ? stay->ticks * recording_period_ns(&use->profile->recording) : 0;

        cpu_mask_add(&seen, stay->cpu);
        row->running_ns += ns;
        row->stolen_ns += (uint64_t)(cpu->share * (double)ns);
        *latest = stay->earlier;
    }
    if (cpu_mask_count(&seen) > known_count) {
        g_autofree char *list = cpu_mask_text(&seen);

        row->seen_cpus = profile_intern_string(use->profile, list);
    }
}

void cpu_use_update(struct cpu_use *use)
{
    read_steal(use);
    for (guint number = 1; number <= use->stays->len; number++) {
        uint32_t thread = stay_numbered(use, number)->thread;

        if (*latest_stay(use, thread) == number)
            take_in_stays(use, thread);
    }
    g_array_set_size(use->stays, 0);
}
