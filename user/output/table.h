/* A table whose columns are as wide as their cells, and which fits the terminal. */
#pragma once

#include "output/terminal.h"

#define TABLE_REMARK_INDENT 6

enum column_kind {
    COLUMN_NUMBER, /* aligned right, never cut */
    COLUMN_TEXT,   /* aligned left; the widest are elided until the table fits */
};

struct table;

struct table *table_new(void);
void table_free(struct table *table);
typedef struct table Table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Add all columns before the first cell. A column whose cells are all empty is left out. */
void table_column(struct table *table, enum column_kind kind, const char *title);

/* Cells fill each row from left to right. */
void table_cell(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
void table_duration(struct table *table, uint64_t ns);
void table_percent(struct table *table, double part, double whole);
void table_blank(struct table *table);

/* Adds a line that spans the table, below the last full row. It is cut to fit. */
void table_remark(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Styles the last cell. */
void table_style(struct table *table, enum style style);

/* Indented by two columns. The row of titles is left out if all are empty. */
void table_print(const struct table *table, const struct terminal *terminal);
