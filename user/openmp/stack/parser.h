/* One stack on its way from code points to frames. For the files behind classify.h only. */
#pragma once

#include "openmp/stack/classify.h"
#include "openmp/stack/runtime_calls.h"

struct parser {
    struct code_points *code_points;
    struct profile *profile;
    const struct image *image;
    const struct code_point **points; /* root first */
    size_t count;
    size_t next;
    GArray *frames;
    GArray *opened;
    struct classified_stack result;
};

void parser_push(struct parser *parser, uint32_t frame);
void parser_push_hidden(struct parser *parser, size_t end);
struct opened_region *parser_open_region(struct parser *parser, uint32_t region,
                                         uint32_t team_size);
void parser_push_point(struct parser *parser, const struct code_point *point);
/* A body that the program calls itself may have left the stack by a tail call. */
void parser_push_called_body(struct parser *parser, const struct code_point *caller);
void parser_push_jumps(struct parser *parser, const struct runtime_call *entry);

/*
 * gcc gives a fork's call no place of its own, so it can seem to be in whatever was inlined just
 * before. It is in the function that holds the pragma.
 */
void parser_mend_fork_site(struct parser *parser, const struct runtime_call *entry,
                           uint32_t region);
