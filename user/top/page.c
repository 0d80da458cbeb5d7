#include "top/page.h"

#include <stdlib.h>

void page_open(struct page *page, int columns, int lines, bool colour)
{
    *page = (struct page){.lines = lines, .highlighted = -1};
    page->terminal = (struct terminal){open_memstream(&page->text, &page->size), colour, columns};
    if (!page->terminal.out)
        g_error("out of memory");
}

void page_close(struct page *page)
{
    fclose(page->terminal.out);
    free(page->text);
}

int page_lines_used(struct page *page)
{
    int lines = 0;

    fflush(page->terminal.out);
    for (size_t i = 0; i < page->size; i++)
        lines += page->text[i] == '\n';
    return lines;
}

void page_go_to_last_line(struct page *page)
{
    int used = page_lines_used(page);
    size_t end = page->size;

    for (; used >= page->lines && end > 0; used--) {
        for (end--; end > 0 && page->text[end - 1] != '\n';)
            end--;
    }
    fseek(page->terminal.out, (long)end, SEEK_SET);
    for (; used < page->lines - 1; used++)
        fputc('\n', page->terminal.out);
}
