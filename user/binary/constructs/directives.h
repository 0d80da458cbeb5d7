/*
 * Finds a construct's directive in its source file. gcc's line table has rows for the statements
 * of a construct, but seldom one for the directive.
 */
#pragma once

#include "binary/constructs/construct.h"

struct directives;

struct directives *directives_new(struct module *module);
void directives_free(struct directives *directives);
typedef struct directives Directives;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Directives, directives_free)

/*
 * If the statement is the start of a construct of this kind, sets its place, and its chunk if that
 * is a plain number. False too if the file cannot be read, or is newer than the module.
 */
bool directives_find(struct directives *directives, struct source_frame statement,
                     struct construct *construct);
