/*
 * Linked into ompbpf with --wrap=ticks_add, this turns the stream of a team of two into that of a
 * team of 256, for a machine that has no CPUs for one. At each of the real worker's ticks, every
 * copy of it replays one of its earlier observations, drawn at random. So the stacks and slots are
 * real, and all of `record` above the buffers runs as it is.
 */
#include "sampler/ticks.h"

#define TEAM_SIZE 256
#define HISTORY 2048
#define UNUSED_IDS (1 << 23) /* above every tid and serial */

void real_ticks_add(struct ticks *ticks, const struct sample_record *record,
                    size_t size) __asm__("__real_ticks_add");
void widened_ticks_add(struct ticks *ticks, const struct sample_record *record,
                       size_t size) __asm__("__wrap_ticks_add");

static struct sample_record history[HISTORY];
static uint64_t remembered;

static struct sample_record *draw(void)
{
    static uint64_t state;

    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return &history[(state >> 33) % MIN(remembered, HISTORY)];
}

static void add_copies(struct ticks *ticks, const struct sample_record *record, size_t size)
{
    for (uint32_t number = 2; number < TEAM_SIZE; number++) {
        struct sample_record *copy = draw();

        copy->first_tick = record->first_tick;
        copy->last_tick = record->last_tick;
        copy->identity.serial = copy->identity.tid = copy->identity.own_tid = UNUSED_IDS + number;
        copy->observation.time_ns = record->observation.time_ns;
        copy->observation.slot.thread_num = number;
        real_ticks_add(ticks, copy, size);
    }
}

void widened_ticks_add(struct ticks *ticks, const struct sample_record *record, size_t size)
{
    struct sample_record wide = {0};

    memcpy(&wide, record, size);
    wide.observation.slot.team_size = TEAM_SIZE;
    real_ticks_add(ticks, &wide, size);
    if (record->identity.tid == record->identity.pid)
        return;
    /* BPF leaves stacks unfinished only at first, and they are not kept for long. */
    if (record->observation.flags & OBSERVED_BY_TIMER &&
        !(record->observation.flags & OBSERVED_UNFINISHED))
        history[remembered++ % HISTORY] = wide;
    if (remembered)
        add_copies(ticks, record, size);
}
