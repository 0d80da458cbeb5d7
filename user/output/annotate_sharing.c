#include "output/annotate.h"

#include <inttypes.h>

#include "analysis/place.h"
#include "analysis/sharing.h"
#include "base/format.h"
#include "output/table.h"

#define SHOWN_CACHE_LINES 4
#define SHOWN_USES 16
#define SHOWN_THREADS 3

static void add_threads(struct table *table, const struct profile *profile, GArray *threads)
{
    g_autoptr(GString) text = g_string_new(NULL);

    if (threads->len > SHOWN_THREADS) {
        table_cell(table, "%u threads", threads->len);
        return;
    }
    for (guint i = 0; i < threads->len; i++)
        g_string_append_printf(text, "%s%" PRId32, i ? " " : "",
                               profile_thread(profile, g_array_index(threads, uint32_t, i))->tid);
    table_cell(table, "%s", text->str);
}

static void print_uses(const struct annotation_page *page, const struct shared_line *line)
{
    const struct profile *profile = page->annotation->profile;
    guint count = page->everything ? line->uses->len : MIN(line->uses->len, SHOWN_USES);
    g_autoptr(Table) table = table_new();

    table_column(table, COLUMN_NUMBER, "  offset");
    table_column(table, COLUMN_NUMBER, "bytes");
    table_column(table, COLUMN_TEXT, "access");
    table_column(table, COLUMN_NUMBER, "time");
    table_column(table, COLUMN_TEXT, "name");
    table_column(table, COLUMN_TEXT, "threads");
    table_column(table, COLUMN_TEXT, "place");
    for (guint i = 0; i < count; i++) {
        const struct line_use *use = &g_array_index(line->uses, struct line_use, i);
        g_autofree char *place = place_text(profile, use->place);

        table_cell(table, "%" PRIu32, use->offset);
        table_cell(table, "%" PRIu32, use->size);
        table_cell(table, "%s", use->writes ? "write" : "read");
        table_duration(table, use->work_ns);
        table_cell(table, "%s", profile_string(profile, use->name) ?: "");
        add_threads(table, profile, use->threads);
        table_cell(table, "%s", place);
    }
    if (count < line->uses->len)
        table_remark(table, "%u more; --all shows them", line->uses->len - count);
    table_print(table, &page->terminal);
}

void annotate_print_sharing(const struct annotation_page *page, GArray *sharing)
{
    const struct profile *profile = page->annotation->profile;
    guint count = page->everything ? sharing->len : MIN(sharing->len, SHOWN_CACHE_LINES);

    if (count)
        terminal_heading(&page->terminal, "Shared cache lines, in the whole program");
    for (guint i = 0; i < count; i++) {
        const struct shared_line *line = shared_line_at(sharing, i);

        terminal_paragraph(&page->terminal, STYLE_PLAIN, "  ",
                           "%s sharing of %s: %s in %" PRIu32 " threads, on line 0x%" PRIx64
                           " of process %" PRId32,
                           line->is_true ? "True" : "False", line->name ?: "unnamed data",
                           format_duration(line->work_ns).text, line->threads, line->address,
                           profile_process(profile, line->process)->pid);
        print_uses(page, line);
    }
    if (count < sharing->len)
        terminal_print(&page->terminal, STYLE_DIM, "  %u more cache lines; --all shows them\n",
                       sharing->len - count);
}
