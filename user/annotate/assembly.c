#include "annotate/assembly.h"

#include <inttypes.h>
#include <string.h>

#define START_LABEL ".Lstart"
#define EXIT_LABEL ".Lexit"

static void append_instruction(GString *text, const struct listed_instruction *listed,
                               uint64_t start)
{
    const struct instruction *code = &listed->code;
    const char *words = listed->disassembly.text;
    const char *target = strrchr(words, ' ');

    /* LLVM takes some instructions that do nothing for a hundred micro-operations. */
    if (code->flow == FLOW_CALL || code->flow == FLOW_STOP || listed->disassembly.does_nothing)
        g_string_append_printf(text, "    # %s\n", words);
    else if (code->target && !code->through_slot && target)
        g_string_append_printf(text, "    %.*s %s\n", (int)(target - words), words,
                               code->target == start ? START_LABEL : EXIT_LABEL);
    else
        g_string_append_printf(text, "    %s\n", words);
}

char *assembly_of_path(const struct hot_path *path)
{
    GString *text = g_string_new(ARCH_ASSEMBLY_HEADER "# LLVM-MCA-BEGIN\n# OSACA-BEGIN\n");

    g_string_append(text, START_LABEL ":\n");
    for (guint i = 0; i < path->blocks->len; i++) {
        const struct path_block *block = path_block_at(path->blocks, i);

        g_string_append_printf(text, "    # 0x%" PRIx64 "\n", block->range.start);
        for (uint32_t at = block->first; at < block->first + block->count; at++)
            append_instruction(text, listing_at(path->listing, at),
                               path_block_at(path->blocks, 0)->range.start);
    }
    g_string_append(text, "# OSACA-END\n# LLVM-MCA-END\n" EXIT_LABEL ":\n");
    return g_string_free(text, false);
}
