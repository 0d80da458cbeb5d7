/*
 * The work that goes to waiting for a cache line: at accesses that threads were seen to fight
 * over, and at atomic updates of common data, however many lines that is spread over.
 */
#pragma once

#include "profile/profile.h"

struct shared_work;

struct shared_work *shared_work_new(struct profile *profile);
void shared_work_free(struct shared_work *work);

/*
 * The most that can be such of a stack's work, and the place of the access. Accesses carry no
 * times, so it is the same part in any selection.
 */
double shared_work_part(const struct shared_work *work, uint32_t stack, uint32_t *place);
