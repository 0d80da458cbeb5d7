#include "output/table.h"

#include "base/format.h"

#define GAP 2
#define NARROWEST_TEXT 8

struct cell {
    char *text;
    enum style style;
};

struct table {
    GArray *kinds;       /* enum column_kind */
    GArray *cells;       /* struct cell, row by row; the first row holds the titles */
    GHashTable *remarks; /* row -> GPtrArray of the lines below it */
};

static void clear_cell(void *cell)
{
    g_free(((struct cell *)cell)->text);
}

struct table *table_new(void)
{
    struct table *table = g_new0(struct table, 1);

    table->kinds = g_array_new(FALSE, FALSE, sizeof(enum column_kind));
    table->cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
    g_array_set_clear_func(table->cells, clear_cell);
    table->remarks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    return table;
}

void table_free(struct table *table)
{
    if (!table)
        return;
    g_array_unref(table->kinds);
    g_array_unref(table->cells);
    g_hash_table_unref(table->remarks);
    g_free(table);
}

void table_column(struct table *table, enum column_kind kind, const char *title)
{
    g_array_append_val(table->kinds, kind);
    table_cell(table, "%s", title);
    table_style(table, STYLE_DIM);
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    struct cell cell = {g_strdup_vprintf(format, arguments), STYLE_PLAIN};
    va_end(arguments);
    g_array_append_val(table->cells, cell);
}

void table_duration(struct table *table, uint64_t ns)
{
    table_cell(table, "%s", format_duration(ns).text);
}

void table_percent(struct table *table, double part, double whole)
{
    table_cell(table, "%s", format_percent(part, whole).text);
}

void table_blank(struct table *table)
{
    table_cell(table, "%s", "");
}

void table_style(struct table *table, enum style style)
{
    g_array_index(table->cells, struct cell, table->cells->len - 1).style = style;
}

static const struct cell *cell_at(const struct table *table, guint row, guint column)
{
    return &g_array_index(table->cells, struct cell, row * table->kinds->len + column);
}

static guint row_count(const struct table *table)
{
    return table->kinds->len ? table->cells->len / table->kinds->len : 0;
}

void table_remark(struct table *table, const char *format, ...)
{
    void *row = GUINT_TO_POINTER(row_count(table) - 1);
    GPtrArray *lines = g_hash_table_lookup(table->remarks, row);
    va_list arguments;

    if (!lines) {
        lines = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(table->remarks, row, lines);
    }
    va_start(arguments, format);
    g_ptr_array_add(lines, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static bool is_text(const struct table *table, guint column)
{
    return g_array_index(table->kinds, enum column_kind, column) == COLUMN_TEXT;
}

static int natural_width(const struct table *table, guint column)
{
    int width = 0;

    for (guint row = row_count(table); row-- > 0 && (row > 0 || width > 0);) {
        int needed = text_width(cell_at(table, row, column)->text);

        width = MAX(width, needed);
    }
    return width;
}

static int *fit_widths(const struct table *table, int available)
{
    int *widths = g_new0(int, table->kinds->len + 1);
    int excess = -available;

    for (guint column = 0; column < table->kinds->len; column++) {
        int natural = natural_width(table, column);

        widths[column] = MIN(natural, available);
        excess += widths[column] ? GAP + widths[column] : 0;
    }
    for (; excess > 0; excess--) {
        int *widest = NULL;

        for (guint column = 0; column < table->kinds->len; column++) {
            if (is_text(table, column) && widths[column] > (widest ? *widest : NARROWEST_TEXT))
                widest = &widths[column];
        }
        if (!widest)
            break;
        --*widest;
    }
    return widths;
}

/* Blanks are held back until text follows, so that no line ends in them. */
static void print_row(const struct table *table, guint row, const int *widths,
                      const struct terminal *terminal)
{
    int blanks = 0;
    bool printed = false;

    for (guint column = 0; column < table->kinds->len; column++) {
        if (!widths[column])
            continue;
        const struct cell *cell = cell_at(table, row, column);
        g_autofree char *text = text_elide(cell->text, widths[column]);
        int padding = widths[column] - text_width(text);

        blanks += GAP + (is_text(table, column) ? 0 : padding);
        if (*text) {
            fprintf(terminal->out, "%*s", blanks, "");
            terminal_print(terminal, cell->style, "%s", text);
            blanks = 0;
            printed = true;
        }
        blanks += is_text(table, column) ? padding : 0;
    }
    if (printed || row > 0)
        fputc('\n', terminal->out);
}

void table_print(const struct table *table, const struct terminal *terminal)
{
    g_autofree int *widths = fit_widths(table, terminal->columns);

    for (guint row = 0; row < row_count(table); row++) {
        const GPtrArray *remarks = g_hash_table_lookup(table->remarks, GUINT_TO_POINTER(row));

        print_row(table, row, widths, terminal);
        for (guint i = 0; remarks && i < remarks->len; i++) {
            g_autofree char *text =
                text_elide(remarks->pdata[i], terminal->columns - TABLE_REMARK_INDENT);

            terminal_print(terminal, STYLE_DIM, "%*s%s", TABLE_REMARK_INDENT, "", text);
            fputc('\n', terminal->out);
        }
    }
}
