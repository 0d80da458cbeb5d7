/* Samples a set of processes, and hands over one snapshot of their threads for each tick. */
#pragma once

#include "profile/profile.h"
#include "sampler/sample.h"

struct sampler_options {
    uint32_t frequency_hz;
    const char *event; /* or NULL */
    bool ignore_tables;
    struct sample_sink sink;
    /* Called with sink.data, after the image's last snapshot. */
    image_handler *image_ended;
    enum sampler_kind kind;
};

struct sampler_quality {
    uint64_t dropped_ticks;   /* by full buffers */
    uint64_t skipped_ticks;   /* by a collector that could not keep up */
    uint64_t unseen_ticks;    /* by any timer */
    uint64_t unwatched_ticks; /* on CPUs that have no events */
    uint64_t skew_ns;
    double late_share;
    uint32_t unfollowed_threads;
    bool sleepers_are_hidden;
};

struct sampler;

struct sampler *sampler_open(const struct sampler_options *options, GError **error);
void sampler_free(struct sampler *sampler);

struct image *sampler_attach(struct sampler *sampler, pid_t pid, bool from_exec, GError **error);

/* Tick 0 is the first after this call. */
bool sampler_start(struct sampler *sampler, GError **error);

/* The instant of tick 0, on CLOCK_MONOTONIC. */
uint64_t sampler_start_ns(const struct sampler *sampler);

/* Waits as collector_run() does, and then gives the sink the ticks that are over. */
bool sampler_run(struct sampler *sampler, int wake_fd, int timeout_ms, GError **error);

/* Gives the sink all ticks up to now, and stops the timers. */
void sampler_finish(struct sampler *sampler);

/* Includes the images that no tick has met. */
void sampler_visit_images(struct sampler *sampler, image_handler *visit, void *data);

bool sampler_has_targets(const struct sampler *sampler);
struct sampler_quality sampler_quality(const struct sampler *sampler);

/* For a frame of a kernel stack. The name lasts for ever, and is NULL if there is none. */
const char *sampler_kernel_name(struct sampler *sampler, uint64_t address);
