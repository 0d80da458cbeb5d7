/* What `ompbpf annotate` prints. `sharing` is an array of struct shared_line. */
#pragma once

#include <jansson.h>

#include "annotate/annotation.h"
#include "print/terminal.h"
#include "query/source/sources.h"

struct annotation_page {
    struct terminal terminal;
    const struct annotation *annotation;
    const struct source_text *source; /* the subject's file */
    bool everything;                  /* also what has no samples */
};

json_t *annotate_json(const struct annotation *annotation, GArray *sharing);
void annotate_print(const struct annotation_page *page, GArray *sharing);

/* The parts of annotate_print(). */
void annotate_print_listing(const struct annotation_page *page, const struct code_listing *listing);
void annotate_print_sharing(const struct annotation_page *page, GArray *sharing);
