/* Sorts samples, which come late, out of order and in runs, into one snapshot for each tick. */
#pragma once

#include "sampler/run_store.h"
#include "sampler/stacks.h"

struct ticks;

struct ticks *ticks_new(struct images *images, struct stacks *stacks, uint64_t period_ns,
                        const struct sample_sink *sink);
void ticks_free(struct ticks *ticks);

/* Earlier ticks are dropped. */
void ticks_start(struct ticks *ticks, uint64_t first_tick);

/* Ticks that its thread already has are ignored. */
void ticks_add(struct ticks *ticks, const struct tick_claim *claim);

/* An observation that stands for `count` of the extra event, at the claim's last tick. */
void ticks_add_event(struct ticks *ticks, const struct tick_claim *claim, uint64_t count);

/* Says that a thread is alive. One that is not mentioned for two closings in a row has ended. */
void ticks_keep_thread(struct ticks *ticks, const struct thread_identity *identity);

/*
 * Gives the sink every tick up to this one. Returns false after each few milliseconds' work, to be
 * called again once the buffers have been emptied.
 */
bool ticks_close(struct ticks *ticks, uint64_t last_tick);

/* Thread-ticks that came too late, or that no timer saw. */
uint64_t ticks_lost(const struct ticks *ticks);

/* Thread-ticks that were left out, as there were more than the sink could take in time. */
uint64_t ticks_skipped(const struct ticks *ticks);

/* Thread-ticks so far at which a thread was running, each of which takes a record to queue. */
uint64_t ticks_running(const struct ticks *ticks);

/* The share of running threads' ticks that were taken from a later interrupt. */
double ticks_late_share(const struct ticks *ticks);
