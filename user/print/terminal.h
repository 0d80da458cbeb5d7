/* Text for people: widths, colour and wrapping. All text is valid, printable UTF-8. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

#define TERMINAL_COLUMNS 100

struct terminal {
    FILE *out;
    bool colour;
    int columns;
};

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_RED,
    STYLE_GREEN,
    STYLE_YELLOW,
    STYLE_BLUE,
    STYLE_MAGENTA,
    STYLE_CYAN,
};

/* Colour is on only if out is a terminal that is not dumb, and NO_COLOR is unset or empty. */
struct terminal terminal_for(FILE *out);

enum style style_of_state(enum state state);

void terminal_print(const struct terminal *terminal, enum style style, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* An empty line, and a title in bold. */
void terminal_heading(const struct terminal *terminal, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Wraps at spaces. The first line starts with lead, and the others with as many blanks. */
void terminal_paragraph(const struct terminal *terminal, enum style style, const char *lead,
                        const char *format, ...) G_GNUC_PRINTF(4, 5);

/* In columns: two for a wide character, none for a combining one. */
int text_width(const char *text);

/* A copy that fits width, with ".." in place of its middle if need be. Free with g_free. */
char *text_elide(const char *text, int width);

/*
 * The same for a function's name, which a location may follow. Template arguments go first, then
 * scopes, and then the file's name. The function's own name and the line go last.
 */
char *name_fit(const char *name, int width);

/* The width of the shortest form that name_fit() need not elide. */
int name_least_width(const char *name);
