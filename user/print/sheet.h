/* A sheet whose columns are as wide as their cells, and which fits the terminal. */
#pragma once

#include "print/terminal.h"

#define SHEET_REMARK_INDENT 6

enum column_kind {
    COLUMN_NUMBER, /* aligned right, never cut */
    COLUMN_TEXT,   /* aligned left; the widest are elided until the sheet fits */
    COLUMN_NAME,   /* text that is shortened as a function's name */
};

struct sheet;

struct sheet *sheet_new(void);
void sheet_free(struct sheet *sheet);
typedef struct sheet Sheet;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sheet, sheet_free)

/* Add all columns before the first cell. A column whose cells are all empty is left out. */
void sheet_column(struct sheet *sheet, enum column_kind kind, const char *title);

/* Cells fill each row from left to right. */
void sheet_cell(struct sheet *sheet, const char *format, ...) G_GNUC_PRINTF(2, 3);
void sheet_duration(struct sheet *sheet, uint64_t ns);
void sheet_percent(struct sheet *sheet, double part, double whole);
void sheet_blank(struct sheet *sheet);

/* Adds a line that spans the sheet, below the last full row. It is cut to fit. */
void sheet_remark(struct sheet *sheet, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Styles the last cell. */
void sheet_style(struct sheet *sheet, enum style style);

/* Indented by two columns. The row of titles is left out if all are empty. */
void sheet_print(const struct sheet *sheet, const struct terminal *terminal);
