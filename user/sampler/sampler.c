#include <sys/resource.h>

#include "sampler/methods.h"

#define COLLECTOR_NICE (-20)

/* There are several descriptors for each CPU, and one for each mapped file. */
static void raise_file_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

struct sampler *sampler_open(const struct sampler_options *options, GError **error)
{
    raise_file_limit();
    /* On a full node the work is the same, but stacks and files are lost if it has to queue. */
    setpriority(PRIO_PROCESS, 0, COLLECTOR_NICE);
    return options->kind == SAMPLER_PERF ? perf_sampler_open(options, error)
                                         : bpf_sampler_open(options, error);
}

void sampler_free(struct sampler *sampler)
{
    if (sampler)
        sampler->methods->free(sampler);
}

struct image *sampler_attach(struct sampler *sampler, pid_t pid, bool from_exec, GError **error)
{
    return sampler->methods->attach(sampler, pid, from_exec, error);
}

bool sampler_start(struct sampler *sampler, GError **error)
{
    return sampler->methods->start(sampler, error);
}

uint64_t sampler_start_ns(const struct sampler *sampler)
{
    return sampler->methods->start_ns(sampler);
}

bool sampler_run(struct sampler *sampler, int wake_fd, int timeout_ms, GError **error)
{
    return sampler->methods->run(sampler, wake_fd, timeout_ms, error);
}

void sampler_finish(struct sampler *sampler)
{
    sampler->methods->finish(sampler);
}

void sampler_visit_images(struct sampler *sampler, image_handler *visit, void *data)
{
    sampler->methods->visit_images(sampler, visit, data);
}

bool sampler_has_targets(const struct sampler *sampler)
{
    return sampler->methods->has_targets(sampler);
}

struct sampler_quality sampler_quality(const struct sampler *sampler)
{
    return sampler->methods->quality(sampler);
}

const char *sampler_kernel_name(struct sampler *sampler, uint64_t address)
{
    return sampler->methods->kernel_name(sampler, address);
}
