#include "sampler/perf/frozen_stack.h"

#include "arch_perf.h"
#include "binary/code/calls.h"

#define MOST_TRIED_WALKS 256

static bool is_system_frame(const struct walk_request *request, __u64 frame)
{
    struct code_location location = address_space_locate(
        request->space, frame & ~FRAME_INTERRUPTED, frame & FRAME_INTERRUPTED, request->time_ns);

    return location.module && module_role(location.module, location.address) == CODE_SYSTEM;
}

static bool ends_a_call(const struct walk_request *request, __u64 address)
{
    const struct mapping *mapping =
        address_space_find(request->space, address - 1, request->time_ns);

    return calls_ending_at(mapping->module, address - mapping->bias);
}

static bool is_yield(const struct call *call)
{
    return call->callee && g_str_has_suffix(call->callee, "_yield");
}

static bool ends_a_yield(const struct walk_request *request, __u64 address)
{
    const struct mapping *mapping =
        address_space_find(request->space, address - 1, request->time_ns);
    struct call call;
    struct call jump;

    return calls_decode(mapping->module, address - mapping->bias, &call) &&
           (is_yield(&call) ||
            (call.target && calls_tail_jumps(mapping->module, call.target, &jump, 1) &&
             is_yield(&jump)));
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

uint32_t walk_without_registers(const struct walk_request *request, bool only_yields, __u64 *frames)
{
    struct walk_request trial = *request;
    __u64 chain[MAX_FRAMES];
    uint32_t most = 0;
    int tried = 0;
    __u64 word;

    trial.reads_beyond_copy = true;
    for (size_t at = 0; at + sizeof(word) <= request->copy->size && tried < MOST_TRIED_WALKS;
         at += sizeof(word)) {
        uint32_t depth = 0;

        memcpy(&word, request->copy->bytes + at, sizeof(word));
        if (word < UNWIND_PAGE_SIZE ||
            !find_unwind_row(request->space, word - 1, request->time_ns) ||
            !(only_yields ? ends_a_yield : ends_a_call)(request, word))
            continue;
        tried++;
        trial.registers =
            registers_of_sleeper(word - 1, request->copy->address + at + sizeof(word));
        if (finish_walk(&trial, chain, &depth) == WALK_COMPLETE && depth > most &&
            frames_are_one_chain(request, chain, depth)) {
            chain[0] = word;
            memcpy(frames, chain, depth * sizeof(*frames));
            most = depth;
        }
    }
    return drop_inner_system_frames(request, frames, most);
}
