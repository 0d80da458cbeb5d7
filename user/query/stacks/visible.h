/*
 * Stacks as the user sees them: without hidden frames, and with a leaf for the state. A visible
 * stack is an ordinary stack of the profile, so walk it with profile_stack().
 */
#pragma once

#include "profile/profile.h"

/* Remembers its answers. The profile is borrowed, and may keep growing. */
struct visible_stacks;

struct visible_stacks *visible_stacks_new(struct profile *profile, bool runtime_frames);
void visible_stacks_free(struct visible_stacks *visible);
typedef struct visible_stacks VisibleStacks;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VisibleStacks, visible_stacks_free)

struct profile *visible_profile(const struct visible_stacks *visible);

/* The stack without its hidden frames; 0 if none is left. */
uint32_t visible_frames(struct visible_stacks *visible, uint32_t stack);

/*
 * The context's visible frames and, for thread time in a state other than work, a marker such as
 * "[barrier]" or "[lock NAME]". Waits and blame have a frame for their construct too. Never 0:
 * where there is nothing to show, it is "[unknown]".
 */
uint32_t visible_stack(struct visible_stacks *visible, uint32_t context);

/* The state that a marker added by visible_stack() stands for; STATE_WORK for any other frame. */
enum state visible_leaf_state(const struct visible_stacks *visible, uint32_t frame);

/* "FUNCTION", "FUNCTION [python FILE]", or "FUNCTION [parallel FILE:LINE]" and the like. */
const char *frame_label(struct profile *profile, uint32_t frame);

/* Where what the label names begins: a body's pragma, or a function's first line. 0 if unknown. */
static inline uint32_t frame_first_line(const struct frame *frame)
{
    return frame->kind == FRAME_FUNCTION ? frame->function_line : frame->pragma_line;
}

/* A stack's frame ids (uint32_t), leaf first. */
GArray *stack_frames(const struct profile *profile, uint32_t stack);
