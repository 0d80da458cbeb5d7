/* Turns call frame information into rows for unwind_step(). Each architecture implements this. */
#pragma once

#include "arch_unwind.h"
#include "binary/module.h"

/*
 * The rows for the page of code at `page`, a multiple of UNWIND_PAGE_SIZE. They are sorted, the
 * first is at offset 0, and each holds until the next; code with no information has CFA_UNKNOWN.
 * A page is built once, and the same pointer is returned from then on.
 */
const struct unwind_row *unwind_rows(struct module *module, uint64_t page, size_t *count);

/* NULL if nothing says how to step out of the code at address. */
static inline const struct unwind_row *unwind_row_at(struct module *module, uint64_t address)
{
    uint64_t offset = address % UNWIND_PAGE_SIZE;
    size_t count;
    const struct unwind_row *rows = unwind_rows(module, address - offset, &count);

    for (; count > 1; count -= count / 2)
        rows += rows[count / 2].page_offset <= offset ? count / 2 : 0;
    return count && rows->page_offset <= offset && rows->cfa_rule != CFA_UNKNOWN ? rows : NULL;
}
