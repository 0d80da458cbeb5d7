#include "binary/code/flow_graph.h"

static const char *const never_return[] = {
    "abort",
    "exit",
    "_exit",
    "__stack_chk_fail",
    "__assert_fail",
    "_Unwind_Resume",
    "__cxa_throw*",
    "__cxa_rethrow",
    "std::terminate",
    "_ZSt9terminatev",
    "std::__throw_*",
    "_ZSt*__throw_*",
    "_gfortran_*_error*",
    "_gfortran_*stop_*",
};

struct builder {
    GArray *records;
    callee_namer *name_callee;
    const void *data;
    GHashTable *index_of; /* an instruction's address -> its index, plus one */
    GArray *blocks;       /* in the records' order */
    uint32_t *block_of;   /* by instruction */
};

static uint32_t number_at(GArray *numbers, guint index)
{
    return g_array_index(numbers, uint32_t, index);
}

static GArray *new_numbers(void)
{
    return g_array_new(false, false, sizeof(uint32_t));
}

static const struct instruction *instruction_at(const struct builder *builder, size_t index)
{
    return (void *)(builder->records->data + index * g_array_get_element_size(builder->records));
}

static bool calls_without_return(const struct builder *builder, guint index)
{
    bool is_call = instruction_at(builder, index)->flow == FLOW_CALL;
    const char *callee = is_call ? builder->name_callee(builder->data, index) : NULL;

    for (size_t i = 0; callee && i < G_N_ELEMENTS(never_return); i++) {
        if (g_pattern_match_simple(never_return[i], callee))
            return true;
    }
    return false;
}

static bool falls_through(const struct builder *builder, guint index)
{
    const struct instruction *code = instruction_at(builder, index);

    return code->flow != FLOW_JUMP && code->flow != FLOW_STOP &&
           index + 1 < builder->records->len &&
           instruction_at(builder, index + 1)->range.start == code->range.end &&
           !calls_without_return(builder, index);
}

static bool find_jump_target(const struct builder *builder, guint index, uint32_t *target)
{
    const struct instruction *code = instruction_at(builder, index);
    guint found =
        GPOINTER_TO_UINT(g_hash_table_lookup(builder->index_of, GSIZE_TO_POINTER(code->target)));

    *target = found - 1;
    return found && (code->flow == FLOW_JUMP || code->flow == FLOW_BRANCH) && !code->through_slot;
}

static void split_blocks(struct builder *builder)
{
    guint count = builder->records->len;
    g_autofree bool *starts = g_new0(bool, count + 1);
    uint32_t target;

    starts[0] = true;
    for (guint i = 0; i < count; i++) {
        if (find_jump_target(builder, i, &target))
            starts[target] = true;
        if (instruction_at(builder, i)->flow == FLOW_BRANCH || !falls_through(builder, i))
            starts[i + 1] = true;
    }
    for (guint i = 0; i < count; i++) {
        if (starts[i]) {
            struct block block = {i, 0, new_numbers(), new_numbers(), NO_BLOCK, NO_BLOCK, false};

            g_array_append_val(builder->blocks, block);
        }
        builder->block_of[i] = builder->blocks->len - 1;
        block_at(builder->blocks, builder->block_of[i])->count++;
    }
}

static void connect(GArray *blocks, uint32_t from, uint32_t to)
{
    g_array_append_val(block_at(blocks, from)->successors, to);
    g_array_append_val(block_at(blocks, to)->predecessors, from);
}

static bool is_padding(const struct builder *builder, const struct block *block)
{
    for (uint32_t i = 0; i < block->count; i++) {
        if (!instruction_at(builder, block->first + i)->padding)
            return false;
    }
    return true;
}

/* Jump tables are data, which a profile lacks: a case is a block that nothing else leads to. */
static void connect_cases(const struct builder *builder, GArray *switches)
{
    GArray *blocks = builder->blocks;
    guint nearest = 0;

    for (uint32_t i = 1; switches->len && i < blocks->len; i++) {
        if (block_at(blocks, i)->predecessors->len || is_padding(builder, block_at(blocks, i)))
            continue;
        while (nearest + 1 < switches->len && number_at(switches, nearest + 1) < i)
            nearest++;
        connect(blocks, number_at(switches, nearest), i);
    }
}

static void connect_blocks(struct builder *builder)
{
    g_autoptr(GArray) switches = new_numbers();
    uint32_t target;

    for (uint32_t i = 0; i < builder->blocks->len; i++) {
        struct block *block = block_at(builder->blocks, i);
        guint last = block->first + block->count - 1;
        const struct instruction *code = instruction_at(builder, last);

        if (falls_through(builder, last))
            connect(builder->blocks, i, i + 1);
        if (find_jump_target(builder, last, &target))
            connect(builder->blocks, i, builder->block_of[target]);
        else
            block->returns = code->returns || (code->flow == FLOW_JUMP && code->target);
        if (code->flow == FLOW_JUMP && !code->target)
            g_array_append_val(switches, i);
    }
    connect_cases(builder, switches);
}

static GArray *postorder(GArray *blocks)
{
    GArray *order = new_numbers();
    g_autoptr(GArray) path = new_numbers();
    g_autofree uint32_t *steps = g_new0(uint32_t, blocks->len); /* successors tried, plus one */

    g_array_append_vals(path, &(uint32_t){0}, 1);
    steps[0] = 1;
    while (path->len) {
        uint32_t at = number_at(path, path->len - 1);
        GArray *successors = block_at(blocks, at)->successors;

        if (steps[at] > successors->len) {
            g_array_append_val(order, at);
            g_array_set_size(path, path->len - 1);
            continue;
        }
        uint32_t next = number_at(successors, steps[at]++ - 1);
        if (!steps[next]) {
            steps[next] = 1;
            g_array_append_val(path, next);
        }
    }
    return order;
}

static void clear_block(void *data)
{
    struct block *block = data;

    g_array_unref(block->successors);
    g_array_unref(block->predecessors);
}

static GArray *new_blocks(void)
{
    GArray *blocks = g_array_new(false, false, sizeof(struct block));

    g_array_set_clear_func(blocks, clear_block);
    return blocks;
}

static GArray *in_reverse_postorder(GArray *laid_out)
{
    g_autoptr(GArray) order = postorder(laid_out);
    g_autofree uint32_t *renumbered = g_new0(uint32_t, laid_out->len);
    GArray *blocks = new_blocks();

    for (guint i = order->len; i--;) {
        struct block block = *block_at(laid_out, number_at(order, i));

        block.successors = new_numbers();
        block.predecessors = new_numbers();
        renumbered[number_at(order, i)] = blocks->len;
        g_array_append_val(blocks, block);
    }
    for (guint i = 0; i < order->len; i++) {
        GArray *successors = block_at(laid_out, number_at(order, i))->successors;

        for (guint j = 0; j < successors->len; j++)
            connect(blocks, renumbered[number_at(order, i)], renumbered[number_at(successors, j)]);
    }
    return blocks;
}

/* The first block of the outermost loop found so far around a block, or the block itself. */
static uint32_t outermost(GArray *blocks, uint32_t block)
{
    if (block_at(blocks, block)->loop != NO_BLOCK)
        block = block_at(blocks, block)->loop;
    while (block_at(blocks, block)->outer_loop != NO_BLOCK)
        block = block_at(blocks, block)->outer_loop;
    return block;
}

/* Walks back from the jumps to header. Inner loops are known by now, and are passed as a whole. */
static void find_loop(GArray *blocks, uint32_t header)
{
    g_autoptr(GArray) pending = new_numbers();
    GArray *before = block_at(blocks, header)->predecessors;

    g_array_append_vals(pending, before->data, before->len);
    for (guint done = 0; done < pending->len; done++) {
        if (number_at(pending, done) < header)
            continue;
        block_at(blocks, header)->loop = header;
        uint32_t member = outermost(blocks, number_at(pending, done));
        struct block *block = block_at(blocks, member);
        if (member == header)
            continue;
        *(block->loop == NO_BLOCK ? &block->loop : &block->outer_loop) = header;
        g_array_append_vals(pending, block->predecessors->data, block->predecessors->len);
    }
}

GArray *flow_graph_new(GArray *records, callee_namer *name_callee, const void *data)
{
    g_autoptr(GHashTable) index_of = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) laid_out = new_blocks();
    g_autofree uint32_t *block_of = g_new0(uint32_t, records->len);
    struct builder builder = {records, name_callee, data, index_of, laid_out, block_of};

    for (guint i = 0; i < records->len; i++)
        g_hash_table_insert(index_of, GSIZE_TO_POINTER(instruction_at(&builder, i)->range.start),
                            GUINT_TO_POINTER(i + 1));
    split_blocks(&builder);
    connect_blocks(&builder);

    GArray *blocks = in_reverse_postorder(laid_out);
    for (uint32_t header = blocks->len; header--;)
        find_loop(blocks, header);
    return blocks;
}

bool flow_graph_is_in_loop(GArray *blocks, uint32_t block, uint32_t loop)
{
    uint32_t around = block_at(blocks, block)->loop;

    while (around != loop && around != NO_BLOCK)
        around = block_at(blocks, around)->outer_loop;
    return around == loop;
}
