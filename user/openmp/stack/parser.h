/* One stack on its way from code points to frames. For the files behind classify.h only. */
#pragma once

#include "openmp/stack/classify.h"
#include "openmp/stack/runtime_calls.h"

/* How far the Python frames have been put in. */
struct python_cursor {
    const struct python_stack *stack; /* or NULL */
    uint32_t next;
    uint32_t calls_left;       /* of the interpreter's loop, on the native stack */
    uint32_t last_calls;       /* only so many of them have their frames in `stack` */
    uint32_t last_frame;       /* the innermost so far, or 0 */
    uint32_t last_index;       /* where that is among the parser's frames */
    uint64_t generated_caller; /* the innermost address of generated code since then, or 0 */
};

struct parser {
    struct code_points *code_points;
    struct profile *profile;
    const struct image *image;
    const struct code_point **points; /* root first */
    size_t count;
    size_t next;
    GArray *frames;
    GArray *opened;
    struct python_cursor python;
    struct classified_stack result;
};

void parser_push(struct parser *parser, uint32_t frame);
void parser_push_hidden(struct parser *parser, size_t end);
struct opened_region *parser_open_region(struct parser *parser, uint32_t region,
                                         uint32_t team_size);
void parser_push_point(struct parser *parser, const struct code_point *point);
/* For code that is in no file. */
void parser_push_generated(struct parser *parser, const struct code_point *point);
/* A body that the program calls itself may have left the stack by a tail call. */
void parser_push_called_body(struct parser *parser, const struct code_point *caller);
void parser_push_jumps(struct parser *parser, const struct runtime_call *entry);

/*
 * gcc gives a fork's call no place of its own, so it can seem to be in whatever was inlined just
 * before. It is in the function that holds the pragma.
 */
void parser_mend_fork_site(struct parser *parser, const struct runtime_call *entry,
                           uint32_t region);
