/* Everything that the collector needs to know about one address, looked up once. */
#pragma once

#include "binary/code/calls.h"
#include "openmp/stack/entry_points.h"
#include "openmp/stack/shape.h"
#include "sampler/sample.h"
#include "sampler/sampler.h"

struct code_point {
    struct code_location location;
    enum code_role role;
    const char *symbol;             /* outside the program's own code; else NULL */
    struct entry_point entry_point; /* of that symbol */
    bool has_call;
    struct call call;        /* that the frame is making */
    bool is_spinning;        /* outside the program's own code */
    const struct body *body; /* if the function is one */
    /* If the call goes straight to one, as clang's does where an `if` clause is false. */
    const struct body *called_body;
    struct construct_choice *constructs; /* or NULL */
    uint32_t frame_count;
    uint32_t frames[]; /* in the profile, outermost first */
};

struct code_points;

/* The sampler names the kernel's frames. */
struct code_points *code_points_new(struct profile *profile, struct sampler *sampler);
void code_points_free(struct code_points *points);

const struct code_point *code_point_at(struct code_points *points, struct code_location location);

/* Of struct code_point, or NULL: all that were looked up. */
const GPtrArray *code_points_all(const struct code_points *points);

/* The frame that stands for a body, as profile_region_of() gives it. */
uint32_t code_points_body_frame(struct code_points *points, struct module *module,
                                const struct body *body);

/* The constructs that a body can end with, or NULL. */
struct construct_choice *code_points_last_constructs(struct code_points *points,
                                                     struct module *module,
                                                     const struct body *body);

/* Hangs a point's frames under a stack. */
uint32_t code_points_append(struct code_points *points, uint32_t stack,
                            const struct code_point *point);

/* The function at an address and the calls inlined there, as a stack. Remembers nothing. */
uint32_t code_points_source_stack(struct code_points *points, struct module *module,
                                  uint64_t address);

uint32_t code_points_hidden(struct code_points *points, uint32_t frame);

/* A kernel stack's frames, root first. Valid as long as the stack. */
const uint32_t *code_points_kernel_frames(struct code_points *points, struct code_stack *stack,
                                          bool hidden);

struct profile *code_points_profile(const struct code_points *points);
