/* Which CPUs each thread was seen on, and how much of its time there a hypervisor took. */
#pragma once

#include "profile/profile.h"
#include "sampler/sample.h"

struct cpu_use;

struct cpu_use *cpu_use_new(struct profile *profile);
void cpu_use_free(struct cpu_use *use);

void cpu_use_add(struct cpu_use *use, uint32_t thread, const struct sample *sample);

/* Brings the threads' rows up to date. */
void cpu_use_update(struct cpu_use *use);
