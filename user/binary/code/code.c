#include "binary/code/code.h"

#include "binary/module_private.h"

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left;
    const struct edge *b = right;

    return (a->to > b->to) - (a->to < b->to);
}

static bool jumps_within(const struct code *code, const struct instruction *instruction,
                         uint32_t *target)
{
    return (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP) &&
           !instruction->through_slot && code_find(code, instruction->target, target);
}

static void find_edges(struct code *code)
{
    for (uint32_t i = 0; i < code->instructions->len; i++) {
        const struct instruction *instruction = code_instruction(code, i);
        struct edge edge = {.from = i};

        if (instruction->flow == FLOW_JUMP && !instruction->target)
            g_array_append_val(code->table_jumps, i);
        else if (jumps_within(code, instruction, &edge.to))
            g_array_append_val(code->edges, edge);
    }
    g_array_sort(code->edges, compare_edges);
}

struct code *code_decode(const uint8_t *bytes, size_t size, uint64_t address)
{
    struct code *code = g_new(struct code, 1);

    code->range = (struct range){address, address + size};
    code->instructions = g_array_new(false, false, sizeof(struct instruction));
    code->edges = g_array_new(false, false, sizeof(struct edge));
    code->table_jumps = g_array_new(false, false, sizeof(uint32_t));
    for (size_t at = 0; at < size;) {
        struct instruction next = decode_instruction(bytes + at, size - at, address + at);

        g_array_append_val(code->instructions, next);
        at = next.range.end - address;
    }
    find_edges(code);
    return code;
}

void code_free(struct code *code)
{
    if (!code)
        return;
    g_array_unref(code->instructions);
    g_array_unref(code->edges);
    g_array_unref(code->table_jumps);
    g_free(code);
}

struct code *code_decode_function(struct module *module, uint64_t address)
{
    uint64_t start;
    uint64_t end;

    if (!module_function(module, address, &start, &end) || end - start > MAX_FUNCTION_SIZE)
        return NULL;
    size_t size = end - start;
    const uint8_t *bytes = module_bytes(module, start, &size);
    return bytes ? code_decode(bytes, size, start) : NULL;
}

static void *new_code_cache(struct module *module G_GNUC_UNUSED)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, (GDestroyNotify)code_free, NULL);
}

const struct code *code_of_function(struct module *module, uint64_t address)
{
    GHashTable *cache =
        module_cache(module, CACHE_CODE, new_code_cache, (GDestroyNotify)g_hash_table_unref);
    uint64_t start;
    uint64_t end;

    if (!module_function(module, address, &start, &end))
        return NULL;
    struct code *code = g_hash_table_lookup(cache, &start);
    if (code)
        return code;
    code = code_decode_function(module, address);
    if (code)
        g_hash_table_add(cache, code);
    return code;
}

bool code_find(const struct code *code, uint64_t address, uint32_t *index)
{
    const struct instruction *found = ranges_find(code->instructions, address);

    if (found)
        *index = found - code_instruction(code, 0);
    return found;
}

static bool falls_through(const struct instruction *instruction)
{
    return instruction->flow != FLOW_JUMP && instruction->flow != FLOW_STOP;
}

static size_t first_edge_to(const struct code *code, uint32_t index)
{
    size_t low = 0;
    size_t high = code->edges->len;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (g_array_index(code->edges, struct edge, middle).to < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void code_predecessors(const struct code *code, uint32_t index, GArray *indices)
{
    uint32_t previous = index - 1;

    if (index && falls_through(code_instruction(code, previous)))
        g_array_append_val(indices, previous);
    for (size_t i = first_edge_to(code, index); i < code->edges->len; i++) {
        const struct edge *edge = &g_array_index(code->edges, struct edge, i);

        if (edge->to != index)
            break;
        g_array_append_val(indices, edge->from);
    }
}

void code_successors(const struct code *code, uint32_t index, GArray *indices)
{
    const struct instruction *instruction = code_instruction(code, index);
    uint32_t next = index + 1;

    if (next < code->instructions->len && falls_through(instruction))
        g_array_append_val(indices, next);
    if (jumps_within(code, instruction, &next))
        g_array_append_val(indices, next);
}

/* A breadth-first search over pairs of an instruction and whether a hint has been passed. */
bool code_is_spinning(const struct code *code, uint32_t index, unsigned limit)
{
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) successors = g_array_new(false, false, sizeof(uint32_t));
    g_autofree bool *seen = g_new0(bool, 2 * (size_t)code->instructions->len);
    uint32_t start = 2 * index;
    size_t done = 0;

    g_array_append_val(queue, start);
    for (unsigned length = 0; length < limit; length++) {
        for (size_t level_end = queue->len; done < level_end; done++) {
            uint32_t state = g_array_index(queue, uint32_t, done);
            bool hinted = state % 2 || code_instruction(code, state / 2)->spin_hint;

            code_successors(code, state / 2, g_array_set_size(successors, 0));
            for (size_t i = 0; i < successors->len; i++) {
                uint32_t next = 2 * g_array_index(successors, uint32_t, i) + hinted;

                if (!seen[next])
                    g_array_append_val(queue, next);
                seen[next] = true;
            }
        }
    }
    return seen[start + 1];
}
