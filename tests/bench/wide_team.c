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

void real_ticks_add(struct ticks *ticks,
                    const struct tick_claim *claim) __asm__("__real_ticks_add");
void widened_ticks_add(struct ticks *ticks,
                       const struct tick_claim *claim) __asm__("__wrap_ticks_add");

static struct observation history[HISTORY];
static uint64_t remembered;

static struct observation *draw(void)
{
    static uint64_t state;

    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return &history[(state >> 33) % MIN(remembered, HISTORY)];
}

static void add_copies(struct ticks *ticks, const struct tick_claim *claim)
{
    struct thread_identity identity = *claim->identity;

    for (uint32_t number = 2; number < TEAM_SIZE; number++) {
        struct observation *copy = draw();

        identity.serial = identity.tid = identity.own_tid = UNUSED_IDS + number;
        copy->time_ns = claim->observation->time_ns;
        copy->slot.thread_num = number;
        real_ticks_add(
            ticks, &(struct tick_claim){claim->first_tick, claim->last_tick, 0, &identity, copy});
    }
}

void widened_ticks_add(struct ticks *ticks, const struct tick_claim *claim)
{
    uint32_t flags = claim->observation->flags;
    struct observation wide = {0};

    memcpy(&wide, claim->observation,
           flags & OBSERVED_SLOT ? sizeof(wide) : offsetof(struct observation, slot));
    wide.slot.team_size = TEAM_SIZE;
    real_ticks_add(ticks, &(struct tick_claim){claim->first_tick, claim->last_tick, claim->woken,
                                               claim->identity, &wide});
    if (claim->identity->tid == claim->identity->pid)
        return;
    /* BPF leaves stacks unfinished only at first, and they are not kept for long. */
    if (flags & OBSERVED_BY_TIMER && !(flags & OBSERVED_UNFINISHED))
        history[remembered++ % HISTORY] = wide;
    if (remembered)
        add_copies(ticks, claim);
}
