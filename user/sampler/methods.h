/* What each way of sampling implements. sampler.h says what the calls do. */
#pragma once

#include "sampler/sampler.h"

struct sampler_methods {
    void (*free)(struct sampler *sampler);
    struct image *(*attach)(struct sampler *sampler, pid_t pid, bool from_exec, GError **error);
    bool (*start)(struct sampler *sampler, GError **error);
    uint64_t (*start_ns)(const struct sampler *sampler);
    bool (*run)(struct sampler *sampler, int wake_fd, int timeout_ms, GError **error);
    void (*finish)(struct sampler *sampler);
    void (*visit_images)(struct sampler *sampler, image_handler *visit, void *data);
    bool (*has_targets)(const struct sampler *sampler);
    struct sampler_quality (*quality)(const struct sampler *sampler);
    const char *(*kernel_name)(struct sampler *sampler, uint64_t address);
};

/* The first member of each kind of sampler. */
struct sampler {
    const struct sampler_methods *methods;
};

struct sampler *bpf_sampler_open(const struct sampler_options *options, GError **error);
struct sampler *perf_sampler_open(const struct sampler_options *options, GError **error);
