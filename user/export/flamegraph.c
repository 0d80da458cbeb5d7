/*
 * Each frame is a nested <svg>, placed in percent. So the picture fills any window, and labels are
 * clipped to their frames, with no help from the script. Frames come in depth-first order.
 */
#include "export/flamegraph.h"

#include <inttypes.h>
#include <string.h>

#include "base/format.h"
#include "base/text.h"
#include "export/export.h"
#include "export/names.h"
#include "query/names/cxx_name.h"
#include "query/tally.h"

#define ROW_HEIGHT 18
#define HEADER_HEIGHT 112
#define FOOTER_HEIGHT 30
#define MIN_ROWS 3
#define LEGEND_CHARACTER_WIDTH 7
#define LEGEND_ENTRY_PADDING 28
/* Narrower frames show no label until they are zoomed into. */
#define MIN_LABELLED_SHARE 0.02
/* Where no script runs, labels are chosen for a window of this many characters. */
#define USUAL_COLUMNS 180
/* Browsers slow down beyond this many, so the narrowest are left out. */
#define MAX_FRAMES 20000

static const char style[] =
#include "assets/flamegraph.css.inc"
    ;
static const char script[] =
#include "assets/frame_keys.js.inc"
#include "assets/labels.js.inc"

#include "assets/flamegraph.js.inc"
    ;

struct drawing {
    const struct flamegraph *graph;
    FILE *out;
    uint64_t total;
    uint64_t min_total; /* of a frame that is drawn */
    uint32_t rows;
};

static int compare_totals(const void *left, const void *right)
{
    return largest_first(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint64_t smallest_drawn_total(const struct call_tree *tree)
{
    const struct call_node *root = call_tree_root(tree);

    if (call_tree_size(tree) <= MAX_FRAMES)
        return 1;

    g_autoptr(GArray) totals = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (uint32_t i = 0; i < call_tree_size(tree); i++)
        g_array_append_val(totals, call_tree_node(tree, i)->total);
    g_array_sort(totals, compare_totals);
    return MIN(g_array_index(totals, uint64_t, MAX_FRAMES) + 1, MAX(root->total, 1));
}

/* The first node to draw, from this one on. */
static const struct call_node *drawn(const struct drawing *drawing, const struct call_node *node)
{
    while (node && node->total < drawing->min_total)
        node = call_node_skip(node);
    return node;
}

static const struct call_node *first_drawn(const struct drawing *drawing)
{
    return drawn(drawing, call_tree_root(drawing->graph->tree));
}

static const struct call_node *next_drawn(const struct drawing *drawing,
                                          const struct call_node *node)
{
    return drawn(drawing, call_node_next(node));
}

static struct swatch swatch_of(const struct flamegraph *graph, const struct call_node *node)
{
    return graph->swatch ? graph->swatch(node, graph->data)
                         : *frame_swatch(node->frame, node->state);
}

static char *escaped(const char *text)
{
    g_autofree char *printable = text_printable(text);

    return g_markup_escape_text(printable, -1);
}

static void write_heading(const struct drawing *drawing)
{
    g_autofree char *title = escaped(drawing->graph->title);
    g_autofree char *subtitle = escaped(drawing->graph->subtitle);

    fprintf(drawing->out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%" PRIu32 "\">\n"
            "<title>%s</title>\n"
            "<style><![CDATA[\n%s]]></style>\n"
            "<rect id=\"background\" width=\"100%%\" height=\"100%%\"/>\n"
            "<text id=\"heading\" x=\"1%%\" y=\"26\">%s</text>\n"
            "<text class=\"quiet\" x=\"1%%\" y=\"46\">%s%s</text>\n",
            HEADER_HEIGHT + drawing->rows * ROW_HEIGHT + FOOTER_HEIGHT, title, style, title,
            subtitle, drawing->min_total > 1 ? "; the narrowest frames are left out" : "");
}

static void write_legend(const struct drawing *drawing)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    size_t x = 0;

    fputs("<svg id=\"legend\" x=\"1%\" y=\"90\">\n", drawing->out);
    for (const struct call_node *node = first_drawn(drawing); node;
         node = next_drawn(drawing, node)) {
        struct swatch swatch = swatch_of(drawing->graph, node);

        if (!node->parent || !g_hash_table_add(listed, (void *)swatch.name))
            continue;
        g_autofree char *name = escaped(swatch.name);
        fprintf(drawing->out,
                "<rect x=\"%zu\" width=\"12\" height=\"12\" fill=\"#%06" PRIx32 "\"/>"
                "<text class=\"quiet\" x=\"%zu\" y=\"10\">%s</text>\n",
                x, swatch.colour, x + 16, name);
        x += strlen(swatch.name) * LEGEND_CHARACTER_WIDTH + LEGEND_ENTRY_PADDING;
    }
    fputs("</svg>\n", drawing->out);
}

static char *tooltip_of(const struct drawing *drawing, const struct call_node *node)
{
    const struct flamegraph *graph = drawing->graph;
    g_autofree char *remark = graph->remark ? graph->remark(node, graph->data) : NULL;
    g_autofree char *amount =
        graph->event ? g_strdup_printf("%s %s", format_count(node->total).text, graph->event)
                     : g_strdup(format_duration(node->total).text);
    g_autofree char *tooltip = g_strdup_printf("%s (%s, %.2f%%%s%s)", node->label, amount,
                                               100.0 * (double)node->total / (double)drawing->total,
                                               remark ? "; " : "", remark ? remark : "");

    return escaped(tooltip);
}

/* The script picks among the forms as the graph is zoomed. */
static void write_label(FILE *out, const char *name, double share)
{
    g_auto(GStrv) forms = name_forms(name);
    char **fitting = forms;

    while (fitting[1] && (double)strlen(*fitting) > share * USUAL_COLUMNS)
        fitting++;

    g_autofree char *label = escaped(*fitting);
    fputs("<text x=\"4\" y=\"13\"", out);
    for (char **form = forms; forms[1] && *form; form++) {
        g_autofree char *text = escaped(*form);

        fprintf(out, "%s%s%s", form == forms ? " data-forms=\"" : "&#10;", text,
                form[1] ? "" : "\"");
    }
    fprintf(out, ">%s</text>", label);
}

static void write_frame(const struct drawing *drawing, const struct call_node *node, uint64_t start)
{
    double share = (double)node->total / (double)drawing->total;
    uint32_t row = drawing->graph->hanging ? node->depth : drawing->rows - 1 - node->depth;
    g_autofree char *tooltip = tooltip_of(drawing, node);

    fprintf(drawing->out,
            "<svg class=\"frame%s\" x=\"%.7f%%\" y=\"%" PRIu32 "\" width=\"%.7f%%\" height=\"%d\" "
            "data-depth=\"%" PRIu32 "\"><title>%s</title>"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#%06" PRIx32 "\"/>",
            share < MIN_LABELLED_SHARE ? " narrow" : "",
            100.0 * (double)start / (double)drawing->total, row * ROW_HEIGHT, 100.0 * share,
            ROW_HEIGHT, node->depth, tooltip, swatch_of(drawing->graph, node).colour);
    write_label(drawing->out, node->label, share);
    fputs("</svg>\n", drawing->out);
}

static void write_frames(const struct drawing *drawing)
{
    /* Where the next frame of each depth begins. */
    g_autofree uint64_t *starts = g_new0(uint64_t, drawing->rows + 1);

    fprintf(drawing->out, "<svg id=\"frames\" x=\"1%%\" y=\"%d\" width=\"98%%\">\n", HEADER_HEIGHT);
    for (const struct call_node *node = first_drawn(drawing); node;
         node = next_drawn(drawing, node)) {
        write_frame(drawing, node, starts[node->depth]);
        starts[node->depth + 1] = starts[node->depth];
        starts[node->depth] += node->total;
    }
    if (!drawing->total)
        fputs("<text y=\"24\">Nothing was recorded for this metric.</text>\n", drawing->out);
    fputs("</svg>\n", drawing->out);
}

void flamegraph_write(const struct flamegraph *graph, FILE *out)
{
    struct drawing drawing = {
        .graph = graph,
        .out = out,
        .total = call_tree_root(graph->tree)->total,
        .min_total = smallest_drawn_total(graph->tree),
        .rows = MIN_ROWS,
    };

    for (const struct call_node *node = first_drawn(&drawing); node;
         node = next_drawn(&drawing, node))
        drawing.rows = MAX(drawing.rows, node->depth + 1);
    write_heading(&drawing);
    write_legend(&drawing);
    write_frames(&drawing);
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
}

bool export_flamegraph(const struct view *view, FILE *out, G_GNUC_UNUSED GError **error)
{
    const struct profile *profile = view->selection->profile;
    const char *event =
        view->metric == METRIC_EVENT ? profile_string(profile, profile->recording.event) : NULL;
    g_autoptr(CallTree) tree =
        call_tree_of_metric(view->visible, view->selection->totals, view->metric, view->direction);
    g_autofree char *program = program_title(view->selection);
    g_autofree char *title =
        g_strdup_printf("%s: %s", program, event ? event : metric_description(view->metric));
    g_autofree char *subtitle = view_summary(view);
    struct flamegraph graph = {
        .tree = tree,
        .title = title,
        .subtitle = subtitle,
        .event = event,
        .hanging = view->direction == CALLS_BOTTOM_UP,
    };

    flamegraph_write(&graph, out);
    return true;
}
