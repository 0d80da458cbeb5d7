/* A profile's source files, if they are still as they were when recorded. */
#pragma once

#include "profile/profile.h"

enum source_status {
    SOURCE_SHOWN,
    SOURCE_SHOWN_BUT_NEWER, /* than the binary */
    SOURCE_NOT_RECORDED,    /* the program's user could not read it then */
    SOURCE_MISSING,
    SOURCE_CHANGED,
};

struct source_text {
    enum source_status status;
    char **lines; /* printable; NULL unless it is shown */
    uint32_t line_count;
};

/* file is a string id. A file that has moved is looked for under folder, unless that is NULL. */
struct source_text source_text_read(const struct profile *profile, uint32_t file,
                                    const char *folder);
void source_text_clear(struct source_text *text);

/* Lines count from 1. Without its indentation; "" if there is none to show. */
const char *source_text_line(const struct source_text *text, uint32_t line);
