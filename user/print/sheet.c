#include "print/sheet.h"

#include "base/format.h"

#define GAP 2
#define NARROWEST_TEXT 4
#define MODEST_TEXT 16

struct cell {
    char *text;
    enum style style;
};

struct sheet {
    GArray *kinds;       /* enum column_kind */
    GArray *cells;       /* struct cell, row by row; the first row holds the titles */
    GHashTable *remarks; /* row -> GPtrArray of the lines below it */
};

static void clear_cell(void *cell)
{
    g_free(((struct cell *)cell)->text);
}

struct sheet *sheet_new(void)
{
    struct sheet *sheet = g_new0(struct sheet, 1);

    sheet->kinds = g_array_new(FALSE, FALSE, sizeof(enum column_kind));
    sheet->cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
    g_array_set_clear_func(sheet->cells, clear_cell);
    sheet->remarks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    return sheet;
}

void sheet_free(struct sheet *sheet)
{
    if (!sheet)
        return;
    g_array_unref(sheet->kinds);
    g_array_unref(sheet->cells);
    g_hash_table_unref(sheet->remarks);
    g_free(sheet);
}

void sheet_column(struct sheet *sheet, enum column_kind kind, const char *title)
{
    g_array_append_val(sheet->kinds, kind);
    sheet_cell(sheet, "%s", title);
    sheet_style(sheet, STYLE_DIM);
}

void sheet_cell(struct sheet *sheet, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    struct cell cell = {g_strdup_vprintf(format, arguments), STYLE_PLAIN};
    va_end(arguments);
    g_array_append_val(sheet->cells, cell);
}

void sheet_duration(struct sheet *sheet, uint64_t ns)
{
    sheet_cell(sheet, "%s", format_duration(ns).text);
}

void sheet_percent(struct sheet *sheet, double part, double whole)
{
    sheet_cell(sheet, "%s", format_percent(part, whole).text);
}

void sheet_blank(struct sheet *sheet)
{
    sheet_cell(sheet, "%s", "");
}

void sheet_style(struct sheet *sheet, enum style style)
{
    g_array_index(sheet->cells, struct cell, sheet->cells->len - 1).style = style;
}

static const struct cell *cell_at(const struct sheet *sheet, guint row, guint column)
{
    return &g_array_index(sheet->cells, struct cell, row * sheet->kinds->len + column);
}

static guint row_count(const struct sheet *sheet)
{
    return sheet->kinds->len ? sheet->cells->len / sheet->kinds->len : 0;
}

void sheet_remark(struct sheet *sheet, const char *format, ...)
{
    void *row = GUINT_TO_POINTER(row_count(sheet) - 1);
    GPtrArray *lines = g_hash_table_lookup(sheet->remarks, row);
    va_list arguments;

    if (!lines) {
        lines = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(sheet->remarks, row, lines);
    }
    va_start(arguments, format);
    g_ptr_array_add(lines, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static enum column_kind kind_of(const struct sheet *sheet, guint column)
{
    return g_array_index(sheet->kinds, enum column_kind, column);
}

static bool is_text(const struct sheet *sheet, guint column)
{
    return kind_of(sheet, column) != COLUMN_NUMBER;
}

static int natural_width(const struct sheet *sheet, guint column)
{
    int width = 0;

    for (guint row = row_count(sheet); row-- > 0 && (row > 0 || width > 0);) {
        int needed = text_width(cell_at(sheet, row, column)->text);

        width = MAX(width, needed);
    }
    return width;
}

/* What a column keeps for as long as others can give way. */
static int modest_width(const struct sheet *sheet, guint column)
{
    int width = 0;

    if (kind_of(sheet, column) != COLUMN_NAME)
        return MODEST_TEXT;
    for (guint row = 0; row < row_count(sheet); row++)
        width = MAX(width, name_least_width(cell_at(sheet, row, column)->text));
    return width;
}

/* Takes from the widest text columns, down to their floors. Returns the excess that is left. */
static int narrow_columns(const struct sheet *sheet, int *widths, const int *floors, int excess)
{
    for (; excess > 0; excess--) {
        int *widest = NULL;

        for (guint column = 0; column < sheet->kinds->len; column++) {
            if (is_text(sheet, column) && widths[column] > MAX(floors[column], NARROWEST_TEXT) &&
                (!widest || widths[column] > *widest))
                widest = &widths[column];
        }
        if (!widest)
            break;
        --*widest;
    }
    return excess;
}

static int *fit_widths(const struct sheet *sheet, int available)
{
    int *widths = g_new0(int, sheet->kinds->len + 1);
    g_autofree int *modest = g_new0(int, sheet->kinds->len + 1);
    g_autofree int *none = g_new0(int, sheet->kinds->len + 1);
    int excess = -available;

    for (guint column = 0; column < sheet->kinds->len; column++) {
        int natural = natural_width(sheet, column);

        widths[column] = MIN(natural, available);
        excess += widths[column] ? GAP + widths[column] : 0;
    }
    for (guint column = 0; excess > 0 && column < sheet->kinds->len; column++)
        modest[column] = modest_width(sheet, column);
    narrow_columns(sheet, widths, none, narrow_columns(sheet, widths, modest, excess));
    return widths;
}

/* Blanks are held back until text follows, so that no line ends in them. */
static void print_row(const struct sheet *sheet, guint row, const int *widths,
                      const struct terminal *terminal)
{
    int blanks = 0;
    bool printed = false;

    for (guint column = 0; column < sheet->kinds->len; column++) {
        if (!widths[column])
            continue;
        const struct cell *cell = cell_at(sheet, row, column);
        g_autofree char *text = kind_of(sheet, column) == COLUMN_NAME
                                    ? name_fit(cell->text, widths[column])
                                    : text_elide(cell->text, widths[column]);
        int padding = widths[column] - text_width(text);

        blanks += GAP + (is_text(sheet, column) ? 0 : padding);
        if (*text) {
            fprintf(terminal->out, "%*s", blanks, "");
            terminal_print(terminal, cell->style, "%s", text);
            blanks = 0;
            printed = true;
        }
        blanks += is_text(sheet, column) ? padding : 0;
    }
    if (printed || row > 0)
        fputc('\n', terminal->out);
}

void sheet_print(const struct sheet *sheet, const struct terminal *terminal)
{
    g_autofree int *widths = fit_widths(sheet, terminal->columns);

    for (guint row = 0; row < row_count(sheet); row++) {
        const GPtrArray *remarks = g_hash_table_lookup(sheet->remarks, GUINT_TO_POINTER(row));

        print_row(sheet, row, widths, terminal);
        for (guint i = 0; remarks && i < remarks->len; i++) {
            g_autofree char *text =
                text_elide(remarks->pdata[i], terminal->columns - SHEET_REMARK_INDENT);

            terminal_print(terminal, STYLE_DIM, "%*s%s", SHEET_REMARK_INDENT, "", text);
            fputc('\n', terminal->out);
        }
    }
}
