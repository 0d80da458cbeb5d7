#include "openmp/contention.h"

#include "base/hash.h"
#include "profile/shared_accesses.h"

#define LINE_SLOTS 4096
#define SIGHTINGS_PER_LINE 4
#define RECENT_TICKS 32

struct sighting {
    uint64_t tick;
    uint64_t bytes; /* 0 if there is none */
    uint32_t thread;
};

struct line {
    uint64_t address;
    uint32_t process;
    bool suspect;
    uint64_t last_contended;
    /* Of different threads. Writes are kept apart, or many readers would crowd them out. */
    struct sighting reads[SIGHTINGS_PER_LINE];
    struct sighting writes[SIGHTINGS_PER_LINE];
};

struct contention {
    struct line lines[LINE_SLOTS];
    GArray *running_until; /* by thread: one more than the last tick at which it ran */
};

struct contention *contention_new(void)
{
    struct contention *contention = g_new0(struct contention, 1);

    contention->running_until = g_array_new(false, true, sizeof(uint64_t));
    return contention;
}

void contention_free(struct contention *contention)
{
    if (!contention)
        return;
    g_array_unref(contention->running_until);
    g_free(contention);
}

static struct line *slot_of(struct contention *contention, const struct memory_use *use)
{
    uint64_t key = cache_line_of(use->address) + use->process * 0x10001ULL;

    return &contention->lines[(key * HASH_MULTIPLIER >> 32) % LINE_SLOTS];
}

static bool holds(const struct line *line, const struct memory_use *use)
{
    return line->address == cache_line_of(use->address) && line->process == use->process;
}

static void note_sighting(struct line *line, uint64_t tick, const struct memory_use *use)
{
    struct sighting *sightings = use->writes ? line->writes : line->reads;
    struct sighting *replaced = sightings;

    for (struct sighting *old = sightings; old < sightings + SIGHTINGS_PER_LINE; old++) {
        if (!old->bytes || old->thread == use->thread) {
            replaced = old;
            break;
        }
        if (old->tick < replaced->tick)
            replaced = old;
    }
    *replaced = (struct sighting){tick, cache_line_bytes(use->address, use->size), use->thread};
}

static void note_use(struct contention *contention, uint64_t tick, const struct memory_use *use)
{
    struct line *line = slot_of(contention, use);

    if (use->thread >= contention->running_until->len)
        g_array_set_size(contention->running_until, use->thread + 1);
    g_array_index(contention->running_until, uint64_t, use->thread) = tick + 1;
    if (!use->size)
        return;
    if (!holds(line, use)) {
        if (line->suspect && tick - line->last_contended <= RECENT_TICKS)
            return;
        *line = (struct line){.address = cache_line_of(use->address), .process = use->process};
    }
    note_sighting(line, tick, use);
}

static bool is_rival(const struct contention *contention, uint64_t tick,
                     const struct sighting *sighting, const struct memory_use *use)
{
    return sighting->bytes && sighting->thread != use->thread &&
           tick - sighting->tick <= RECENT_TICKS &&
           g_array_index(contention->running_until, uint64_t, sighting->thread) == tick + 1;
}

static void compare(const struct contention *contention, uint64_t tick,
                    const struct sighting *sightings, struct memory_use *use)
{
    for (const struct sighting *other = sightings; other < sightings + SIGHTINGS_PER_LINE;
         other++) {
        if (!is_rival(contention, tick, other, use))
            continue;
        use->contended = true;
        use->overlaps |= (other->bytes & cache_line_bytes(use->address, use->size)) != 0;
        use->simultaneous |= other->tick == tick;
    }
}

static void judge_use(struct contention *contention, uint64_t tick, struct memory_use *use)
{
    struct line *line = slot_of(contention, use);

    use->contended = use->overlaps = use->simultaneous = false;
    if (!use->size || !holds(line, use))
        return;
    compare(contention, tick, line->writes, use);
    if (use->writes)
        compare(contention, tick, line->reads, use);
    line->suspect |= use->simultaneous;
    use->contended &= line->suspect;
    if (use->contended)
        line->last_contended = tick;
}

void contention_judge(struct contention *contention, uint64_t tick, struct memory_use *uses,
                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        note_use(contention, tick, &uses[i]);
    for (size_t i = 0; i < count; i++)
        judge_use(contention, tick, &uses[i]);
}
