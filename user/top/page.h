/* One screenful, written as for a terminal so that the tables and -b can share the code. */
#pragma once

#include "print/terminal.h"

struct page {
    struct terminal terminal; /* writes to text */
    int lines;
    int highlighted; /* a line, or -1 */
    char *text;
    size_t size;
};

void page_open(struct page *page, int columns, int lines, bool colour);
void page_close(struct page *page);

/* How many lines have been finished. Also brings page->text up to date. */
int page_lines_used(struct page *page);

/* Makes the next line the page's last, by adding or dropping lines. */
void page_go_to_last_line(struct page *page);
