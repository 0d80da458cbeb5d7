/* Samples a set of processes, and hands over one snapshot of their threads for each tick. */
#pragma once

#include "capture/ticks.h"

struct capture_options {
    uint32_t frequency_hz;
    const char *event; /* or NULL */
    bool ignore_tables;
    struct sample_sink sink;
    /* Called with sink.data, after the image's last snapshot. */
    image_handler *image_ended;
};

struct capture_quality {
    uint64_t dropped_ticks; /* by full buffers */
    uint64_t skipped_ticks; /* by a collector that could not keep up */
    uint64_t unseen_ticks;  /* by any timer */
    uint64_t skew_ns;
    double late_share;
    uint32_t unfollowed_threads;
};

struct capture;

struct capture *capture_open(const struct capture_options *options, GError **error);
void capture_free(struct capture *capture);

struct image *capture_attach(struct capture *capture, pid_t pid, bool from_exec, GError **error);

/* Tick 0 is the first after this call. */
bool capture_start(struct capture *capture, GError **error);

/* The instant of tick 0, on CLOCK_MONOTONIC. */
uint64_t capture_start_ns(const struct capture *capture);

/* Waits as collector_run() does, and then gives the sink the ticks that are over. */
bool capture_run(struct capture *capture, int wake_fd, int timeout_ms, GError **error);

/* Gives the sink all ticks up to now, and stops the timers. */
void capture_finish(struct capture *capture);

/* Includes the images that no tick has met. */
void capture_visit_images(struct capture *capture, image_handler *visit, void *data);

bool capture_has_targets(const struct capture *capture);
struct capture_quality capture_quality(const struct capture *capture);
