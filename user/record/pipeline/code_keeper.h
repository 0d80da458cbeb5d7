/* Counts work by instruction, and copies the functions that prove hot into the profile. */
#pragma once

#include "openmp/snapshot/snapshot.h"
#include "openmp/stack/code_points.h"

struct code_keeper;

struct code_keeper *code_keeper_new(struct code_points *points);
void code_keeper_free(struct code_keeper *keeper);

/* For a view that has been attributed. stack may be NULL. */
void code_keeper_add(struct code_keeper *keeper, const struct thread_view *view,
                     const struct code_stack *stack);

/* Brings the profile up to date. The last time, it keeps cooler functions too. */
void code_keeper_update(struct code_keeper *keeper, bool is_last);
