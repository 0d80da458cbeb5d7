#include "sampler/perf/frozen_stack.h"

#include "arch_perf.h"
#include "binary/code/calls.h"
#include "binary/spin/spin_loops.h"

#define MOST_TRIED_WALKS 256

static bool is_system_frame(const struct walk_request *request, __u64 frame)
{
    struct code_location location = address_space_locate(
        request->space, frame & ~FRAME_INTERRUPTED, frame & FRAME_INTERRUPTED, request->time_ns);

    return location.module && module_role(location.module, location.address) == CODE_SYSTEM;
}

static bool is_yield(const struct call *call)
{
    enum quiet_call effect;

    return spin_is_quiet_call(call->callee, &effect) && effect == QUIET_YIELD;
}

static bool leads_to_yield(struct module *module, const struct call *call)
{
    struct call jump;

    return is_yield(call) ||
           (call->target && calls_tail_jumps(module, call->target, &jump, 1) && is_yield(&jump));
}

static bool is_libc(const struct module *module)
{
    const char *name = module ? module_name(module) : "";

    return g_str_has_prefix(name, "libc.so") || g_str_has_prefix(name, "libc-") ||
           g_str_has_prefix(name, "libpthread");
}

static bool leads_to_kernel(const struct address_space *space, struct module *module,
                            const struct call *call)
{
    if (call->target)
        return module_role(module, call->target) == CODE_SYSTEM &&
               calls_wraps_system_call(module, call->target);
    for (guint i = 0; call->callee && i < space->mappings->len; i++) {
        struct module *libc = g_array_index(space->mappings, struct mapping, i).module;
        uint64_t function = is_libc(libc) ? module_find_export(libc, call->callee) : 0;

        if (function)
            return calls_wraps_system_call(libc, function);
    }
    return false;
}

/* stdio reads through a table of functions, and the one in it jumps to read(). */
static bool fills_stdio_buffer(struct module *module, const struct call *call)
{
    const char *caller =
        call->indirect && is_libc(module) ? symbols_name(module, call->address) : NULL;

    return caller && g_str_has_prefix(caller, "_IO_") &&
           (g_str_has_suffix(caller, "file_xsgetn") || g_str_has_suffix(caller, "file_underflow"));
}

static unsigned kinds_of_call(const struct address_space *space, struct module *module,
                              uint64_t return_address)
{
    struct call call;

    if (!calls_decode(module, return_address, &call))
        return 0;
    return ANY_CALL | (leads_to_yield(module, &call) ? A_YIELD : 0) |
           (leads_to_kernel(space, module, &call) || fills_stdio_buffer(module, &call)
                ? A_SYSTEM_CALL
                : 0);
}

static bool ends_call(const struct frozen_stack *stack, __u64 word, enum last_call kind)
{
    const struct walk_request *request = stack->request;
    struct code_location location =
        address_space_locate(request->space, word, false, request->time_ns);
    void *key =
        GSIZE_TO_POINTER(stack_hash_add(GPOINTER_TO_SIZE(location.module), 0) + location.address);
    void *kinds = NULL;

    if (location.module && !g_hash_table_lookup_extended(stack->call_kinds, key, NULL, &kinds)) {
        if (address_space_row(request->space, word - 1, request->time_ns))
            kinds =
                GUINT_TO_POINTER(kinds_of_call(request->space, location.module, location.address));
        g_hash_table_insert(stack->call_kinds, key, kinds);
    }
    return GPOINTER_TO_UINT(kinds) & kind;
}

/* libc calls through pointers, below which stale frames cannot be told from live ones. */
static uint32_t drop_inner_system_frames(const struct walk_request *request, __u64 *frames,
                                         uint32_t depth)
{
    uint32_t count = 0;

    while (count < depth && is_system_frame(request, frames[count]))
        count++;
    if (count == depth)
        return 0;
    count -= count > 0;
    memmove(frames, frames + count, (depth - count) * sizeof(*frames));
    return depth - count;
}

static uint64_t function_of(const struct walk_request *request, __u64 frame)
{
    struct code_location location = address_space_locate(
        request->space, frame & ~FRAME_INTERRUPTED, frame & FRAME_INTERRUPTED, request->time_ns);
    uint64_t start = 0;
    uint64_t end;

    if (location.module)
        module_function(location.module, location.address - !location.interrupted, &start, &end);
    return start;
}

/* The loader's stale frames reach a root of their own, and any can seem to hang from a pointer. */
static uint32_t shared_callers(const struct walk_request *request, const __u64 *chain,
                               uint32_t depth, const GArray *recent)
{
    uint32_t count = 0;

    while (count < MIN(depth, recent->len) &&
           function_of(request, chain[depth - 1 - count]) ==
               function_of(request, g_array_index(recent, __u64, recent->len - 1 - count)))
        count++;
    return count;
}

struct chain {
    uint32_t depth;
    uint32_t shared; /* callers, with the recent stack */
    __u64 frames[MAX_FRAMES];
};

/* With a function other than 0, only chains that end in that one are tried. */
static void find_best_chain(const struct frozen_stack *stack, enum last_call last,
                            uint64_t function, struct chain *best)
{
    const struct walk_request *request = stack->request;
    struct walk_request trial = *request;
    struct chain chain;
    int tried = 0;
    __u64 word;

    trial.is_trial = true;
    best->depth = best->shared = 0;
    for (size_t at = 0; at + sizeof(word) <= request->copy->size && tried < MOST_TRIED_WALKS;
         at += sizeof(word)) {
        memcpy(&word, request->copy->bytes + at, sizeof(word));
        if (word < UNWIND_PAGE_SIZE || !ends_call(stack, word, last) ||
            (function && function_of(request, word) != function))
            continue;
        tried++;
        trial.registers =
            registers_of_sleeper(word - 1, request->copy->address + at + sizeof(word));
        chain.depth = 0;
        if (finish_walk(&trial, chain.frames, &chain.depth) != WALK_COMPLETE)
            continue;
        chain.shared = shared_callers(request, chain.frames, chain.depth, stack->recent);

        bool is_better =
            chain.shared == best->shared ? chain.depth > best->depth : chain.shared > best->shared;
        if ((chain.shared || !stack->recent->len) && is_better) {
            chain.frames[0] = word;
            *best = chain;
        }
    }
}

/* Whether the thread is still in the function at which the chain parts from its recent stack. */
static bool is_stale(const struct frozen_stack *stack, const struct chain *chain)
{
    const GArray *recent = stack->recent;
    struct chain rival;

    if (chain->shared == recent->len)
        return false;

    __u64 frame = g_array_index(recent, __u64, recent->len - 1 - chain->shared);
    find_best_chain(stack, ANY_CALL, function_of(stack->request, frame), &rival);
    return rival.shared > chain->shared;
}

uint32_t walk_without_registers(const struct frozen_stack *stack, enum last_call last,
                                __u64 *frames)
{
    struct chain chain;

    find_best_chain(stack, last, 0, &chain);
    if (!chain.depth || (last == A_SYSTEM_CALL && is_stale(stack, &chain)))
        return 0;
    memcpy(frames, chain.frames, chain.depth * sizeof(*frames));
    return drop_inner_system_frames(stack->request, frames, chain.depth);
}
