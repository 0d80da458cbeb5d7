#include "report/report_sections.h"

#include "base/format.h"

guint report_rows_shown(const struct report_page *page, guint count, guint usual)
{
    return page->all_rows || count <= usual + 1 ? count : usual;
}

void report_print_rest(const struct report_page *page, guint count, guint shown)
{
    if (shown < count)
        terminal_paragraph(page->terminal, STYLE_DIM, "  ", "and %s more (--all)",
                           format_count(count - shown).text);
}
