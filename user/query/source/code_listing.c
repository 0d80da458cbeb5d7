#include "query/source/code_listing.h"

#include "profile/hot_code.h"

static void apply_marks(const struct profile *profile, uint32_t part, const struct code *code,
                        struct listed_instruction *instructions)
{
    GArray *marks = profile_code_marks(profile);
    uint32_t index;

    for (guint i = 0; i < marks->len; i++) {
        const struct code_mark *mark = &g_array_index(marks, struct code_mark, i);

        if (mark->part != part || !code_find(code, code->range.start + mark->offset, &index))
            continue;
        instructions[index].stack = mark->stack;
        instructions[index].reference = mark->reference ?: instructions[index].reference;
        instructions[index].work_ns += mark->work_ns;
    }
    for (guint i = 1; i < code->instructions->len; i++)
        instructions[i].stack = instructions[i].stack ?: instructions[i - 1].stack;
}

static void add_part(struct code_listing *listing, const struct profile *profile, uint32_t id)
{
    const struct code_part *part = profile_code_part(profile, id);
    guint first = listing->instructions->len;
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(part->bytes, &size);
    struct code *code = code_decode(bytes, size, part->address);

    for (guint i = 0; i < code->instructions->len; i++) {
        const struct instruction *instruction = code_instruction(code, i);
        size_t offset = instruction->range.start - part->address;
        struct listed_instruction listed = {
            .code = *instruction,
            .disassembly = disassemble(bytes + offset, size - offset, instruction->range.start),
            .is_cold = part->entry_part,
        };

        g_array_append_val(listing->instructions, listed);
    }
    apply_marks(profile, id, code, listing_at(listing, first));
    code_free(code);
}

/*
 * An interrupt lets the running instruction finish, so a sample has the address of the next. Where
 * a jump leads, the one before is not known. Samples on a call are its hidden callee's, and a
 * string instruction is interrupted as it repeats.
 */
static void find_causes(struct code_listing *listing)
{
    g_autoptr(GHashTable) targets = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < listing->instructions->len; i++)
        g_hash_table_add(targets, GSIZE_TO_POINTER(listing_at(listing, i)->code.target));
    for (guint i = 1; i < listing->instructions->len; i++) {
        struct listed_instruction *listed = listing_at(listing, i);

        listed->follows_cause =
            listed[-1].code.flow == FLOW_NEXT && !listed[-1].code.padding &&
            listed[-1].code.range.end == listed->code.range.start &&
            listed->code.flow != FLOW_CALL && !listed->disassembly.repeats &&
            !g_hash_table_contains(targets, GSIZE_TO_POINTER(listed->code.range.start));
    }
}

struct code_listing *code_listing_new(const struct profile *profile, uint32_t entry_part)
{
    struct code_listing *listing = g_new(struct code_listing, 1);

    listing->module = profile_code_part(profile, entry_part)->module;
    listing->instructions = g_array_new(false, false, sizeof(struct listed_instruction));
    add_part(listing, profile, entry_part);
    for (uint32_t id = entry_part + 1; id < profile_code_part_count(profile); id++) {
        if (profile_code_part(profile, id)->entry_part == entry_part) {
            add_part(listing, profile, id);
            break;
        }
    }
    find_causes(listing);
    return listing;
}

void code_listing_free(struct code_listing *listing)
{
    g_array_unref(listing->instructions);
    g_free(listing);
}
