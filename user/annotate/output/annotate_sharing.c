#include "annotate/output/annotate.h"

#include <inttypes.h>

#include "base/format.h"
#include "print/sheet.h"
#include "profile/place.h"
#include "query/sharing.h"

#define SHOWN_CACHE_LINES 4
#define SHOWN_USES 16
#define SHOWN_THREADS 3

static void add_threads(struct sheet *sheet, const struct profile *profile, GArray *threads)
{
    g_autoptr(GString) text = g_string_new(NULL);

    if (threads->len > SHOWN_THREADS) {
        sheet_cell(sheet, "%u threads", threads->len);
        return;
    }
    for (guint i = 0; i < threads->len; i++)
        g_string_append_printf(text, "%s%" PRId32, i ? " " : "",
                               profile_thread(profile, g_array_index(threads, uint32_t, i))->tid);
    sheet_cell(sheet, "%s", text->str);
}

static void print_uses(const struct annotation_page *page, const struct shared_line *line)
{
    const struct profile *profile = page->annotation->profile;
    guint count = page->everything ? line->uses->len : MIN(line->uses->len, SHOWN_USES);
    g_autoptr(Sheet) sheet = sheet_new();

    sheet_column(sheet, COLUMN_NUMBER, "  offset");
    sheet_column(sheet, COLUMN_NUMBER, "bytes");
    sheet_column(sheet, COLUMN_TEXT, "access");
    sheet_column(sheet, COLUMN_NUMBER, "time");
    sheet_column(sheet, COLUMN_NAME, "name");
    sheet_column(sheet, COLUMN_TEXT, "threads");
    sheet_column(sheet, COLUMN_NAME, "place");
    for (guint i = 0; i < count; i++) {
        const struct line_use *use = &g_array_index(line->uses, struct line_use, i);
        g_autofree char *place = place_text(profile, use->place);

        sheet_cell(sheet, "%" PRIu32, use->offset);
        sheet_cell(sheet, "%" PRIu32, use->size);
        sheet_cell(sheet, "%s", use->writes ? "write" : "read");
        sheet_duration(sheet, use->work_ns);
        sheet_cell(sheet, "%s", profile_string(profile, use->name) ?: "");
        add_threads(sheet, profile, use->threads);
        sheet_cell(sheet, "%s", place);
    }
    if (count < line->uses->len)
        sheet_remark(sheet, "%u more; --all shows them", line->uses->len - count);
    sheet_print(sheet, &page->terminal);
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
