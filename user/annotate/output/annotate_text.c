#include "annotate/output/annotate.h"

#include <inttypes.h>

#include "base/format.h"
#include "print/sheet.h"
#include "profile/place.h"
#include "query/stacks/visible.h"

#define SHOWN_LINES 10
#define SHOWN_BLOCKS 12
#define SHOWN_LISTINGS 5
/* Below this, shares are too rough to go by. */
#define FEW_SAMPLES 100

static struct formatted share_of(const struct annotation_page *page, uint64_t ns)
{
    return format_percent((double)ns, (double)annotation_work_ns(page->annotation));
}

static void print_source_status(const struct annotation_page *page)
{
    static const char *const remarks[] = {
        [SOURCE_SHOWN_BUT_NEWER] = "is newer than the program, so its lines may have moved",
        [SOURCE_NOT_RECORDED] = "is not shown: it could not be read during the recording",
        [SOURCE_MISSING] = "is not here; --source-dir DIR says where it has moved to",
        [SOURCE_CHANGED] = "is not shown: it has changed since the recording",
    };
    const struct profile *profile = page->annotation->profile;
    const char *file =
        profile_string(profile, profile_frame(profile, page->annotation->subject)->file);

    if (!file)
        terminal_paragraph(&page->terminal, STYLE_YELLOW, "  ",
                           "This code has no source lines. For your own, build with -g.");
    else if (page->source->status != SOURCE_SHOWN)
        terminal_paragraph(&page->terminal, STYLE_YELLOW, "  ", "%s %s.", file,
                           remarks[page->source->status]);
}

static void print_title(const struct annotation_page *page)
{
    const struct annotation *annotation = page->annotation;
    struct profile *profile = annotation->profile;
    uint64_t work_ns = annotation_work_ns(annotation);
    uint64_t samples = work_ns / recording_period_ns(&profile->recording);
    g_autofree char *title = profile_frame(profile, annotation->subject)->kind == FRAME_FUNCTION
                                 ? place_text(profile, annotation->subject)
                                 : g_strdup(frame_label(profile, annotation->subject));
    g_autoptr(GString) text = g_string_new(NULL);

    terminal_paragraph(&page->terminal, STYLE_BOLD, "", "%s", title);
    g_string_printf(text, "%s in %s samples, %s of all work.", format_duration(work_ns).text,
                    format_count(samples).text,
                    format_percent((double)work_ns, (double)annotation->all_work_ns).text);
    if (annotation->inlined_ns)
        g_string_append_printf(text, " %s of it is in inlined calls.",
                               format_duration(annotation->inlined_ns).text);
    if (annotation->unlisted_ns)
        g_string_append_printf(text, " Another %s is in code that was not kept.",
                               format_duration(annotation->unlisted_ns).text);
    if (samples < FEW_SAMPLES)
        g_string_append(text, " That is few samples: record for longer, or with a higher -F.");
    terminal_paragraph(&page->terminal, STYLE_PLAIN, "  ", "%s", text->str);
    print_source_status(page);
}

static void print_lines(const struct annotation_page *page)
{
    const struct annotation *annotation = page->annotation;
    guint count =
        page->everything ? annotation->lines->len : MIN(annotation->lines->len, SHOWN_LINES);
    g_autoptr(Sheet) sheet = sheet_new();

    if (!profile_frame(annotation->profile, annotation->subject)->file)
        return;
    sheet_column(sheet, COLUMN_NUMBER, "time");
    sheet_column(sheet, COLUMN_NUMBER, "share");
    sheet_column(sheet, COLUMN_NUMBER, "line");
    sheet_column(sheet, COLUMN_TEXT, "");
    for (guint i = 0; i < count; i++) {
        const struct annotated_line *line =
            &g_array_index(annotation->lines, struct annotated_line, i);
        uint32_t number = profile_frame(annotation->profile, line->place)->line;

        sheet_duration(sheet, line->self_ns + line->inlined_ns);
        sheet_cell(sheet, "%s", share_of(page, line->self_ns + line->inlined_ns).text);
        if (number)
            sheet_cell(sheet, "%" PRIu32, number);
        else
            sheet_cell(sheet, "?");
        sheet_cell(sheet, "%s", source_text_line(page->source, number));
    }
    terminal_heading(&page->terminal, "Lines");
    sheet_print(sheet, &page->terminal);
}

/* Neighbours in memory are written as one. */
static void append_blocks(GString *text, GArray *blocks)
{
    guint shown = 0;

    for (guint i = 0; i < blocks->len && shown < SHOWN_BLOCKS; i++, shown++) {
        struct range range = path_block_at(blocks, i)->range;

        while (i + 1 < blocks->len && path_block_at(blocks, i + 1)->range.start == range.end)
            range.end = path_block_at(blocks, ++i)->range.end;
        g_string_append_printf(text, "%s%" PRIx64 "-%" PRIx64, shown ? ", " : "", range.start,
                               range.end);
        if (shown + 1 == SHOWN_BLOCKS && i + 1 < blocks->len)
            g_string_append(text, " and more");
    }
}

static void append_lines(GString *text, const struct profile *profile, const struct hot_path *path)
{
    uint32_t first = UINT32_MAX;
    uint32_t last = 0;

    for (guint i = 0; i < path->blocks->len; i++) {
        const struct path_block *block = path_block_at(path->blocks, i);

        for (uint32_t at = block->first; at < block->first + block->count; at++) {
            uint32_t line = profile_frame(profile, listing_at(path->listing, at)->place)->line;

            first = line ? MIN(first, line) : first;
            last = MAX(last, line);
        }
    }
    if (first < last)
        g_string_append_printf(text, " over lines %" PRIu32 "-%" PRIu32, first, last);
    else if (last)
        g_string_append_printf(text, " on line %" PRIu32, last);
}

static void append_vectorisation(GString *text, const struct hot_path *path)
{
    if (!path->vector_bits)
        g_string_append(text, "scalar");
    else if (path->scalar_operations <= path->vector_operations / 4)
        g_string_append_printf(text, "vectorised, %u bits wide", path->vector_bits);
    else
        g_string_append_printf(text,
                               "partly vectorised, %u bits wide (%" PRIu32 " vector and %" PRIu32
                               " scalar operations)",
                               path->vector_bits, path->vector_operations, path->scalar_operations);
}

static void print_model(const struct annotation_page *page, const struct hot_path *path)
{
    terminal_paragraph(&page->terminal, STYLE_PLAIN, "     ",
                       "llvm-mca for %s: %.1f cycles per %s, limited by %s. It assumes that every "
                       "load hits the first cache and no branch is mispredicted%s%s.",
                       path->modelled_cpu, path->cycles, path->is_loop ? "iteration" : "pass",
                       path->bottleneck, path->calls ? ", and leaves out the calls" : "",
                       path->has_inner_loop ? "; inner loops count once" : "");
}

static void print_path(const struct annotation_page *page, guint index)
{
    const struct hot_path *path = hot_path_at(page->annotation->paths, index);
    g_autoptr(GString) text = g_string_new(path->is_loop ? "Loop" : "Path from entry to return");
    g_autofree char *number = g_strdup_printf("%3u. ", index + 1);

    append_lines(text, page->annotation->profile, path);
    g_string_append_printf(text, ": %s, %" PRIu32 " instructions, ",
                           format_duration(path->work_ns).text, path->instructions);
    append_vectorisation(text, path);
    terminal_paragraph(&page->terminal, STYLE_PLAIN, number, "%s.", text->str);

    append_blocks(g_string_assign(text, "Runs through "), path->blocks);
    if (path->side_blocks->len)
        append_blocks(g_string_append(text, ". Also hot, on other branches: "), path->side_blocks);
    terminal_paragraph(&page->terminal, STYLE_DIM, "     ", "%s.", text->str);
    if (path->cycles)
        print_model(page, path);
}

void annotate_print(const struct annotation_page *page, GArray *sharing)
{
    const struct annotation *annotation = page->annotation;
    guint listings = annotation->listings->len;
    guint shown = page->everything ? listings : MIN(listings, SHOWN_LISTINGS);

    print_title(page);
    print_lines(page);
    if (annotation->paths->len)
        terminal_heading(&page->terminal, "Hot loops and paths");
    for (guint i = 0; i < annotation->paths->len; i++)
        print_path(page, i);
    annotate_print_sharing(page, sharing);
    for (guint i = 0; i < shown; i++)
        annotate_print_listing(page, annotation->listings->pdata[i]);
    if (shown < listings)
        terminal_print(&page->terminal, STYLE_DIM, "\n%u more bodies or copies; --all shows them\n",
                       listings - shown);
}
