/* Rows that the user can sort, filter, scroll and pick from. */
#pragma once

#include "print/terminal.h"

enum cell_kind {
    CELL_DURATION, /* nanoseconds */
    CELL_SHARE,    /* from 0 to 1 */
    CELL_COUNT,
    CELL_ID, /* a number that sorts upwards, as text does */
    CELL_TEXT,
    CELL_NAME, /* a function's */
};

struct listing_column {
    const char *title;
    enum cell_kind kind;
};

struct listing;

/* columns ends with a zeroed one, and is borrowed. */
struct listing *listing_new(const struct listing_column *columns);
void listing_free(struct listing *listing);
typedef struct listing Listing;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

/* Starts a row, whose cells follow from left to right. NAN and NULL are unknown. */
void listing_row(struct listing *listing, uint32_t key);
void listing_number(struct listing *listing, double number);
void listing_text(struct listing *listing, const char *text);

#define MAX_FILTER_BYTES 64

/* How the user looks at a listing. It outlasts the rows, which are rebuilt at each refresh. */
struct listing_view {
    int sort_column;
    bool reversed;
    int selected;
    int first_shown;
    char filter[MAX_FILTER_BYTES];
    bool typing; /* the filter */

    /* As last printed. */
    int column_count;
    int page_rows;
    bool has_selection;
    uint32_t selected_key;
};

/*
 * Filters and sorts the rows, and prints the titles and up to max_rows of them. Returns the
 * selected row's line, counted from that of the titles, or -1 if there is no row.
 */
int listing_print(struct listing *listing, struct listing_view *view, int max_rows,
                  const struct terminal *terminal);

/* Returns false for a key that is not about listings. While typing, it takes every key. */
bool listing_view_press(struct listing_view *view, gunichar key);

/* The last line of the screen: the filter while it is typed, and else the filter and the keys. */
void listing_view_print_footer(const struct listing_view *view, const char *keys,
                               const struct terminal *terminal);
