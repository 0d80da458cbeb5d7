/* Waiting that a program, or a library of its, does in a loop of its own. */
#pragma once

#include "openmp/stack/parser.h"

/* For a stack that has been parsed. */
void spin_describe_stack(struct parser *parser, bool is_main_thread);

/*
 * SPIN_NONE too if the registers show that the thread has what it came for, and need not wait.
 * last_try_failed is kept for the thread from sample to sample.
 */
enum spin_kind spin_of_sample(const struct classified_stack *stack, const struct sample *sample,
                              bool *last_try_failed);
