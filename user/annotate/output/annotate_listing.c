/* One compiled function's instructions, under the source lines that they came from. */
#include "annotate/output/annotate.h"

#include <inttypes.h>

#include "base/format.h"
#include "profile/place.h"
#include "query/stacks/visible.h"

#define CONTEXT_INSTRUCTIONS 2
#define WARM_SHARE 0.005
#define HOT_SHARE 0.05

static double share_of(const struct annotation_page *page, const struct listed_instruction *listed)
{
    return (double)listed->caused_ns / (double)MAX(annotation_work_ns(page->annotation), 1);
}

static void print_fitted(const struct annotation_page *page, enum style style, const char *text)
{
    g_autofree char *fitted = text_elide(text, page->terminal.columns);

    terminal_print(&page->terminal, style, "%s", g_strchomp(fitted));
    terminal_print(&page->terminal, STYLE_PLAIN, "\n");
}

static bool is_shown(const struct annotation_page *page, const struct code_listing *listing,
                     guint index)
{
    guint end = MIN(index + CONTEXT_INSTRUCTIONS + 1, listing->instructions->len);

    if (page->everything || listing_at(listing, index)->on_hot_path)
        return true;
    for (guint i = index - MIN(index, CONTEXT_INSTRUCTIONS); i < end; i++) {
        if (share_of(page, listing_at(listing, i)) >= WARM_SHARE)
            return true;
    }
    return false;
}

static char *source_of(const struct annotation_page *page, const struct listed_instruction *listed)
{
    const struct profile *profile = page->annotation->profile;
    uint32_t line = profile_frame(profile, listed->place)->line;
    uint32_t leaf = profile_stack(profile, listed->stack)->frame;
    g_autofree char *innermost = place_text(profile, leaf);
    const char *text = source_text_line(page->source, line);

    if (!listed->place)
        return g_strdup_printf("        in %s", innermost);
    if (!line)
        return g_strdup(profile_frame(profile, listed->place)->file ? "     ?" : "");
    return g_strdup_printf("%6" PRIu32 "  %s", line, text);
}

static void print_instruction(const struct annotation_page *page,
                              const struct listed_instruction *listed)
{
    const struct profile *profile = page->annotation->profile;
    double share = share_of(page, listed);
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "%8s%7s %c %6" PRIx64 "  %s", "",
                    share ? format_percent(share, 1).text : "", listed->on_hot_path ? '|' : ' ',
                    listed->code.range.start, listed->disassembly.text);
    if (listed->reference)
        g_string_append_printf(text, "  <%s>", profile_string(profile, listed->reference));
    if (listed->inlined) {
        g_autofree char *location = place_location(profile, listed->inlined);

        g_string_append_printf(text, "  (%s)", location);
    }
    print_fitted(page, share >= HOT_SHARE ? STYLE_RED : STYLE_PLAIN, text->str);
}

static void print_gap(const struct annotation_page *page, guint skipped)
{
    if (skipped)
        terminal_print(&page->terminal, STYLE_DIM, "%20s... %u cold instruction%s\n", "", skipped,
                       skipped == 1 ? "" : "s");
}

static void print_heading(const struct annotation_page *page, const struct code_listing *listing)
{
    struct profile *profile = page->annotation->profile;
    uint32_t stack = listing_at(listing, 0)->stack;

    while (profile_stack(profile, stack)->parent)
        stack = profile_stack(profile, stack)->parent;
    g_autofree char *title =
        g_strdup_printf("Code of %s, in %s",
                        stack ? frame_label(profile, profile_stack(profile, stack)->frame) : "?",
                        profile_string(profile, listing->module) ?: "?");
    g_autofree char *fitted = text_elide(title, page->terminal.columns);
    terminal_heading(&page->terminal, "%s", fitted);
}

void annotate_print_listing(const struct annotation_page *page, const struct code_listing *listing)
{
    g_autofree char *last_source = NULL;
    bool in_cold_part = false;
    guint skipped = 0;

    print_heading(page, listing);
    for (guint i = 0; i < listing->instructions->len; i++) {
        const struct listed_instruction *listed = listing_at(listing, i);

        if (!is_shown(page, listing, i)) {
            skipped++;
            continue;
        }
        print_gap(page, skipped);
        if (listed->is_cold && !in_cold_part)
            print_fitted(page, STYLE_BOLD, "  The part that the compiler took to be cold");
        char *source = source_of(page, listed);
        if (*source && (skipped || g_strcmp0(source, last_source) != 0))
            print_fitted(page, STYLE_CYAN, source);
        g_free(last_source);
        last_source = source;
        print_instruction(page, listed);
        in_cold_part = listed->is_cold;
        skipped = 0;
    }
    print_gap(page, skipped);
}
