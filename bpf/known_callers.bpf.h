/*
 * A short cut past the walk. A thread is mostly found under the same callers as some time before.
 * If the leaf's caller has the same address and stack pointer as then, and every return address
 * above it is still in its place, a walk would find the same frames. Checking that takes one read.
 *
 * A thread in a system call is at one of a few instructions, so there the leaf itself is the key.
 */
#pragma once

#include "bpf/maps.bpf.h"

#define KNOWN_CHAINS 64
#define MAX_KNOWN_FRAMES 32
#define KNOWN_SPAN_BYTES 4096

struct chain_key {
    __u64 frame;
    __u64 sp;
};

/* A complete stack, without its leaf. */
struct chain {
    struct chain_key key;
    __u64 sp; /* the first frame's; 0 if the chain is unused */
    __u32 image;
    __u32 depth;
    __u32 offsets[MAX_KNOWN_FRAMES]; /* of each frame's return address, from the first's */
    __u64 frames[MAX_KNOWN_FRAMES];
};

struct known_callers {
    struct chain walked; /* the walk under way */
    __u64 span[KNOWN_SPAN_BYTES / 8];
    struct chain chains[KNOWN_CHAINS];
};

static __always_inline void stack_add_frame(struct stack_record *stack, __u64 frame)
{
    stack->frames[stack->depth++ % MAX_FRAMES] = frame;
    stack->id = stack_hash_add(stack->id, frame);
}

static __always_inline __u64 frame_of(const struct unwind_registers *registers)
{
    return registers->ip | (registers->interrupted ? FRAME_INTERRUPTED : 0);
}

static __always_inline struct chain *chain_for(struct known_callers *known,
                                               const struct chain_key *key)
{
    return &known->chains[stack_hash_add(key->frame, key->sp) % KNOWN_CHAINS];
}

/* Called for each frame of a walk. A frame that a signal interrupted has no return address. */
static __always_inline void known_callers_note(struct known_callers *known, __u32 depth,
                                               const struct unwind_registers *registers)
{
    struct chain *walked = &known->walked;
    __u64 sp = unwind_stack_pointer(registers);
    __u32 index = (depth - 1) % MAX_KNOWN_FRAMES;

    if (depth == 1)
        walked->sp = sp;
    if (registers->interrupted || depth > MAX_KNOWN_FRAMES || (sp - walked->sp) >> 32)
        walked->sp = 0;
    walked->depth = depth;
    walked->offsets[index] = sp - walked->sp;
    walked->frames[index] = registers->ip;
}

static __always_inline void known_callers_learn(struct known_callers *known,
                                                const struct stack_record *stack)
{
    struct chain *walked = &known->walked;

    if (stack->outcome != WALK_COMPLETE || !walked->sp)
        return;
    walked->image = stack->image;
    *chain_for(known, &walked->key) = *walked;
}

/* Reads the stack from a frame's return address on, as far as the chain or the buffer goes. */
static __always_inline bool read_span(struct known_callers *known, const struct chain *chain,
                                      __u32 offset)
{
    __u64 size = (__u64)chain->offsets[(chain->depth - 1) % MAX_KNOWN_FRAMES] - offset + 8;

    barrier_var(size); /* else clang bounds a copy of it, which Linux 6.1 cannot follow */
    if (size > KNOWN_SPAN_BYTES)
        size = KNOWN_SPAN_BYTES;
    return !bpf_probe_read_user(known->span, size, (void *)unwind_return_slot(chain->sp + offset));
}

/* Completes a stack that has only its leaf, if the registers are the key of a known chain. */
__noinline int known_callers_recall(struct known_callers *known,
                                    const struct unwind_registers *registers,
                                    struct stack_record *stack)
{
    if (!known || !registers || !stack)
        return false;

    struct chain_key *key = &known->walked.key;
    *key = (struct chain_key){frame_of(registers), unwind_stack_pointer(registers)};

    const struct chain *chain = chain_for(known, key);
    if (chain->key.frame != key->frame || chain->key.sp != key->sp || chain->image != stack->image)
        return false;

    __u64 id = stack->id;
    __u32 span_offset = 0;
    if (!read_span(known, chain, span_offset))
        return false;
    for (__u32 i = 0; i < MAX_KNOWN_FRAMES && i < chain->depth; i++) {
        __u32 offset = chain->offsets[i];

        if (offset - span_offset >= KNOWN_SPAN_BYTES) {
            span_offset = offset;
            if (!read_span(known, chain, span_offset))
                return false;
        }
        if (known->span[(offset - span_offset) / 8 % (KNOWN_SPAN_BYTES / 8)] != chain->frames[i])
            return false;
        stack->frames[i + 1] = chain->frames[i];
        id = stack_hash_add(id, chain->frames[i]);
    }
    stack->id = id;
    stack->depth = chain->depth + 1;
    stack->outcome = WALK_COMPLETE;
    return true;
}
