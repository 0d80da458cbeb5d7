#include "sampler/perf/python_trail.h"

/*
 * Two readings agree by chance if a caller goes back and forth between brief calls. So a frame or
 * its line is believed only where it has lately changed in less than this share of the readings.
 */
#define MOST_CHANGES 0.15F
#define READINGS_IN_MEAN 16

struct reading {
    uint64_t began_ns;
    uint64_t ended_ns;
    uint64_t own;
    uint64_t common; /* with the reading before */
};

struct changes {
    float function;
    float line;
};

struct python_trail {
    GArray *readings;
    struct python_stack *last;
    struct changes changes[MAX_FRAMES / 2]; /* running means, by depth */
};

struct python_trail *python_trail_new(void)
{
    struct python_trail *trail = g_new0(struct python_trail, 1);

    trail->readings = g_array_new(FALSE, FALSE, sizeof(struct reading));
    trail->last = g_new0(struct python_stack, 1);
    return trail;
}

void python_trail_free(struct python_trail *trail)
{
    if (!trail)
        return;
    g_array_unref(trail->readings);
    g_free(trail->last);
    g_free(trail);
}

static bool is_steady(float *changes, bool has_changed)
{
    *changes += ((float)has_changed - *changes) / READINGS_IN_MEAN;
    return !has_changed && *changes < MOST_CHANGES;
}

/* Cuts the last reading down to what the new one confirms. */
static void keep_common(struct python_trail *trail, const struct python_stack *now)
{
    struct python_stack *last = trail->last;
    uint32_t depth = 0;

    while (depth < MAX(last->depth, now->depth)) {
        struct changes *changes = &trail->changes[depth];
        bool is_same = depth < MIN(last->depth, now->depth) &&
                       last->frames[depth].function == now->frames[depth].function;

        if (!is_steady(&changes->function, !is_same))
            break;

        struct python_frame *frame = &last->frames[depth];
        if (!is_steady(&changes->line, frame->line != now->frames[depth++].line)) {
            frame->line = 0;
            break;
        }
    }
    last->depth = depth;
}

void python_trail_add(struct python_trail *trail, struct stacks *stacks, struct image *image,
                      const struct task_record *record)
{
    __u64 words[MAX_FRAMES];

    memcpy(words, record->copy->bytes, record->copy->size);

    struct python_stack *now = python_name_frames(image->python, record->tid, words,
                                                  record->copy->size / sizeof(*words), false);
    keep_common(trail, now);

    struct reading reading = {record->copy->began_ns, record->time_ns,
                              stacks_define_python(stacks, 0, image, now),
                              stacks_define_python(stacks, 0, image, trail->last)};
    g_array_append_val(trail->readings, reading);
    g_free(trail->last);
    trail->last = now;
}

/* The first that began at a time or later, or else the last. NULL if there is none. */
static const struct reading *reading_from(const struct python_trail *trail, uint64_t time_ns)
{
    const struct reading *readings = (struct reading *)trail->readings->data;
    guint low = 0;

    if (!trail->readings->len)
        return NULL;
    for (guint high = trail->readings->len - 1; low < high;) {
        guint middle = (low + high) / 2;

        if (readings[middle].began_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return readings + low;
}

uint64_t python_trail_at(const struct python_trail *trail, uint64_t time_ns)
{
    const struct reading *after = reading_from(trail, time_ns);

    return after ? after->common : 0;
}

uint64_t python_trail_during(const struct python_trail *trail, uint64_t from_ns, uint64_t until_ns)
{
    const struct reading *after = reading_from(trail, from_ns);

    if (after && after->began_ns >= from_ns && after->ended_ns <= until_ns)
        return after->own;
    return python_trail_at(trail, from_ns);
}

void python_trail_forget_before(struct python_trail *trail, uint64_t time_ns)
{
    const struct reading *kept = reading_from(trail, time_ns);

    if (kept)
        g_array_remove_range(trail->readings, 0, kept - (struct reading *)trail->readings->data);
}
