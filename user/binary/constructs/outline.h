/* One function while its constructs are being worked out. For the files of this folder only. */
#pragma once

#include "binary/code/flow_graph.h"
#include "binary/constructs/construct.h"

/* A label is the number of a construct, counted from 1, or one of these. */
#define NO_LABEL 0
#define SEVERAL_LABELS UINT32_MAX

/* What a call does, as far as constructs go. */
enum mark {
    MARK_NONE,
    MARK_START,
    MARK_NEXT, /* asks for more iterations or sections */
    MARK_END,  /* with no barrier */
    MARK_TASKLOOP,
    MARK_BARRIER, /* explicit or not: the call does not say */
    MARK_IMPLICIT_BARRIER,
    MARK_EXPLICIT_BARRIER,
    MARK_THREAD_NUMBER,
    MARK_TEAM_SIZE,
};

/* What a value was computed from. */
enum origin_bits {
    FROM_THREAD_NUMBER = 1 << 0,
    FROM_TEAM_SIZE = 1 << 1,
    FROM_SHARE = 1 << 2, /* something divided by the team's size */
    FROM_START = 1 << 3, /* a share times the thread's number */
};

struct step {
    struct instruction code;
    const char *callee;
    uint32_t block;  /* NO_BLOCK if nothing leads here */
    uint8_t mark;    /* enum mark */
    uint8_t tested;  /* for a branch: the origin_bits of its condition */
    bool shares_out; /* it divides by the team's size */
    bool opens;      /* the code after it is in its construct too, up to an end or a barrier */
    uint32_t own;    /* the construct that it is certainly part of */
    uint32_t before; /* the last construct since a barrier */
    bool is_within;  /* that one is still open */
    uint32_t next;   /* the first construct from here to a barrier */
};

struct outline {
    struct module *module;
    GArray *steps;      /* struct step: from the entry on, and then the cold part */
    GArray *blocks;     /* struct block */
    GArray *constructs; /* struct construct; a label is an index plus 1 */
};

/* NULL if the function cannot be decoded. */
struct outline *outline_new(struct module *module, uint64_t entry);
void outline_free(struct outline *outline);

/* Returns its label. Its address is that of the step. */
uint32_t outline_add(struct outline *outline, const struct step *step, struct construct construct);

/* Works out every step's `before`, `is_within` and `next` from the steps' `own`. */
void outline_spread(struct outline *outline);

static inline struct step *step_at(const struct outline *outline, uint32_t index)
{
    return &g_array_index(outline->steps, struct step, index);
}

static inline struct step *last_step(const struct outline *outline, const struct block *block)
{
    return step_at(outline, block->first + block->count - 1);
}

static inline struct construct *construct_labelled(const struct outline *outline, uint32_t label)
{
    return &g_array_index(outline->constructs, struct construct, label - 1);
}

static inline bool is_one_label(uint32_t label)
{
    return label != NO_LABEL && label != SEVERAL_LABELS;
}

static inline bool is_barrier(const struct step *step)
{
    return step->mark >= MARK_BARRIER && step->mark <= MARK_EXPLICIT_BARRIER;
}

/* A taskloop is a call within another construct, which goes on after it. */
static inline bool moves_on(const struct step *step)
{
    return is_barrier(step) || (step->own && step->mark != MARK_TASKLOOP);
}

/* The `before` of what follows the step. */
static inline uint32_t label_after(const struct step *step)
{
    return is_barrier(step) ? NO_LABEL : moves_on(step) ? step->own : step->before;
}

/* worksharing_calls.c: sets the steps' marks, and adds the constructs that calls start. */
bool is_worksharing_call(const char *name);
void find_worksharing_calls(struct outline *outline);
/* The place that clang has given a call of the runtime. gcc gives most calls none. */
struct source_frame place_of_call(const struct outline *outline, const struct step *step);

/* thread_values.c: sets the steps' `tested` and `shares_out`. */
void trace_thread_values(struct outline *outline);

/* static_loops.c: adds gcc's static loops, which call nothing. One may come in several pieces. */
void find_static_loops(struct outline *outline);
/* A new array by label: a number that pieces share if nothing in the code separates them. */
uint32_t *group_static_loops(const struct outline *outline);

/* places.c: gives each construct its place, and makes one of those that have the same. */
struct directives;
void place_constructs(struct outline *outline, struct directives *directives);
/* Makes a construct of the barrier at this step, if it is an explicit one. */
void place_barrier(struct outline *outline, struct directives *directives, uint32_t index);
