/* Python's line tables, whose bytes come from the target's memory. */
#include <glib.h>

#include "target/python/line_table.h"

#define FIRST_MINOR 10
#define MINORS 5

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 3)
        return 0;

    struct line_table table = {FIRST_MINOR + data[0] % MINORS, 1U << data[1] % 32, data + 3,
                               size - 3};
    line_table_find(&table, data[2]);
    line_table_find(&table, UINT32_MAX);
    table.size = 0;
    g_assert(line_table_find(&table, data[2]) == table.first_line);
    return 0;
}
