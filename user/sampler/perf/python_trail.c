#include "sampler/perf/python_trail.h"

/*
 * A few readings agree by chance if a caller goes back and forth between brief calls. Of two that
 * are equally long, one is seen this many times in a row in under a thousandth of the time.
 */
#define READINGS_TO_BELIEVE 16

/* A stack has two steps for each frame: its function, and then its line. */
struct reading {
    uint64_t began_ns;
    uint64_t ended_ns;
    uint64_t own;
    uint64_t lasting; /* what held since the reading before */
    uint32_t lasting_steps;
    uint64_t lasting_since_ns;
};

struct python_trail {
    GArray *readings;
    struct python_stack *last;
    uint8_t streaks[MAX_FRAMES]; /* by step: how many readings in a row had it */
    uint64_t streak_starts_ns[MAX_FRAMES];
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

static bool share_step(const struct python_stack *one, const struct python_stack *other,
                       uint32_t step)
{
    uint32_t i = step / 2;

    return i < MIN(one->depth, other->depth) &&
           (step % 2 ? one->frames[i].line == other->frames[i].line
                     : one->frames[i].function == other->frames[i].function);
}

/* Returns how many of the steps are believed. */
static uint32_t extend_streaks(struct python_trail *trail, const struct python_stack *now,
                               uint64_t now_ns)
{
    uint32_t step = 0;
    uint32_t believed = 0;

    for (; share_step(trail->last, now, step); step++) {
        trail->streaks[step] = MIN(trail->streaks[step] + 1, READINGS_TO_BELIEVE);
        believed += trail->streaks[step] == READINGS_TO_BELIEVE;
    }
    for (; step < 2 * now->depth; step++) {
        trail->streaks[step] = 1;
        trail->streak_starts_ns[step] = now_ns;
    }
    return believed;
}

static void cut_to(struct python_stack *stack, uint32_t steps)
{
    stack->lacks_leaf = steps < 2 * stack->depth;
    stack->depth = (steps + 1) / 2;
    if (steps % 2)
        stack->frames[stack->depth - 1].line = 0;
}

void python_trail_add(struct python_trail *trail, struct stacks *stacks, struct image *image,
                      const struct task_record *record)
{
    __u64 words[MAX_FRAMES];

    memcpy(words, record->copy->bytes, record->copy->size);

    struct python_stack *now = python_name_frames(image->python, record->tid, words,
                                                  record->copy->size / sizeof(*words), false);
    g_autofree struct python_stack *believed = g_memdup2(now, python_stack_size(now));
    uint32_t steps = extend_streaks(trail, now, record->copy->began_ns);

    cut_to(believed, steps);

    struct reading reading = {record->copy->began_ns,
                              record->time_ns,
                              stacks_define_python(stacks, 0, image, now),
                              stacks_define_python(stacks, 0, image, believed),
                              steps,
                              steps ? trail->streak_starts_ns[steps - 1] : 0};
    /* Now it is known to have held since the streak began. */
    for (guint back = 1; back < READINGS_TO_BELIEVE - 1 && back <= trail->readings->len; back++) {
        struct reading *earlier =
            &g_array_index(trail->readings, struct reading, trail->readings->len - back);

        if (earlier->lasting_steps < steps) {
            earlier->lasting = reading.lasting;
            earlier->lasting_steps = steps;
            earlier->lasting_since_ns = reading.lasting_since_ns;
        }
    }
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

    return after ? after->lasting : 0;
}

uint64_t python_trail_since(const struct python_trail *trail, uint64_t time_ns)
{
    const struct reading *after = reading_from(trail, time_ns);

    return after ? after->lasting_since_ns : 0;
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
