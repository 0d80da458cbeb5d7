#include "binary/read_ahead.h"

#include "binary/elf/imports.h"
#include "binary/module_private.h"
#include "binary/unwind/unwind_rows.h"

/* The loader's code and libgomp's, much of which every run passes through. */
#define SMALL_CODE_SIZE (256 << 10)

static void build_rows(struct module *module, const struct range *code)
{
    uint64_t end = code->end - code->start <= SMALL_CODE_SIZE ? code->end : code->start + 1;
    size_t count;

    for (uint64_t page = code->start & -(uint64_t)UNWIND_PAGE_SIZE; page < end;
         page += UNWIND_PAGE_SIZE)
        unwind_rows(module, page, &count);
}

void module_read_ahead(struct module *module)
{
    const GArray *segments = module_file(module)->segments;

    module_symbols(module);
    module_runtime(module);
    imports_all(module);
    for (guint i = 0; i < segments->len; i++) {
        const struct segment *segment = &g_array_index(segments, struct segment, i);

        if (segment->executable)
            build_rows(module, &segment->range);
    }
}
