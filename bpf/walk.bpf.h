/*
 * Walks the current task's user stack. Rows are found a page of code at a time, and the stack is
 * read a window at a time, as each read of user memory costs far more than a step.
 *
 * The global functions are verified once each, which keeps the programs within the verifier's
 * limits. It takes their pointer arguments as possibly NULL.
 */
#pragma once

#include "bpf/known_callers.bpf.h"

#define WINDOW_BYTES 512
#define NO_ADDRESS 1
#define ROW_SEARCH_STEPS 12

struct walk {
    struct unwind_registers registers;
    struct page_key page;
    struct page_rows page_rows;
    __u64 window_address;
    __u64 window[WINDOW_BYTES / 8];
    struct stack_record stack;
    struct known_callers known;
};

__noinline int walk_move_window(struct walk *walk, __u64 address)
{
    if (!walk)
        return false;

    bool is_read = !bpf_probe_read_user(walk->window, WINDOW_BYTES, (void *)address);
    walk->window_address = is_read ? address : NO_ADDRESS;
    return is_read;
}

static __always_inline bool read_stack(void *memory, __u64 address, __u64 *value)
{
    struct walk *walk = memory;
    __u64 window_address = address & -WINDOW_BYTES;

    if (address % 8 ||
        (walk->window_address != window_address && !walk_move_window(walk, window_address)))
        return false;
    *value = walk->window[address / 8 % (WINDOW_BYTES / 8)];
    return true;
}

__noinline int find_row(__u32 first, __u32 count, __u32 page_offset)
{
    for (int step = 0; step < ROW_SEARCH_STEPS && count > 1; step++) {
        __u32 half = count / 2;

        if (rows[(first + half) % MAX_ROWS].page_offset <= page_offset)
            first += half;
        count -= half;
    }
    return (int)first;
}

static __always_inline bool find_page(struct walk *walk, __u64 page)
{
    if (walk->page.page == page)
        return true;
    walk->page.page = page;

    /* Linux 6.1 does not take a key from memory that a global function was given. */
    struct page_key key = walk->page;
    const struct page_rows *found = bpf_map_lookup_elem(&pages, &key);
    if (found)
        walk->page_rows = *found;
    return found;
}

static __always_inline void add_frame(struct walk *walk)
{
    known_callers_note(&walk->known, walk->stack.depth, &walk->registers);
    stack_add_frame(&walk->stack, frame_of(&walk->registers));
}

/* Returns false when the walk is over. */
__noinline int walk_to_caller(struct walk *walk)
{
    if (!walk)
        return false;

    struct stack_record *stack = &walk->stack;
    __u64 address = unwind_code_address(&walk->registers);
    const struct unwind_row *row = NULL;

    if (find_page(walk, address & -UNWIND_PAGE_SIZE) && walk->page_rows.count) {
        __u32 index =
            find_row(walk->page_rows.first, walk->page_rows.count, address % UNWIND_PAGE_SIZE);

        row = &rows[index % MAX_ROWS];
    }
    /* User space loads the rows or, for code that has none, searches the stack for its caller. */
    if (!row || row->cfa_rule == CFA_UNKNOWN) {
        stack->outcome = WALK_UNFINISHED;
        return false;
    }

    enum unwind_result result = unwind_step(row, &walk->registers, read_stack, walk);
    if (result == UNWIND_CALLER)
        return true;
    stack->outcome = result == UNWIND_ROOT ? WALK_COMPLETE : WALK_FAILED;
    return false;
}

static long walk_iteration(__u32 index __attribute__((unused)), struct walk **walk)
{
    add_frame(*walk);

    /* The verifier must see 0 or 1, and clang 18 would take the callee's word for that. */
    int goes_on = walk_to_caller(*walk);
    barrier_var(goes_on);
    return !goes_on;
}

static __always_inline bool recall_callers(struct walk *walk)
{
    return known_callers_recall(&walk->known, &walk->registers, &walk->stack);
}

/* A caller that a signal interrupted could match the key of a leaf, whose chain lacks it. */
static __always_inline bool recall_from_caller(struct walk *walk)
{
    return !walk->registers.interrupted && recall_callers(walk);
}

/* Sends the stack unless the collector has it. Returns its id. */
static __always_inline __u64 intern_stack(struct stack_record *stack, enum record_type type)
{
    __u64 id = stack_hash_add(stack->id, stack->outcome) | 1;
    __u64 *sent = &sent_stacks[(id >> 1) % SENT_STACKS];
    __u64 depth = stack->depth;

    if (*sent == id || depth > MAX_FRAMES)
        return id;
    stack->type = type;
    stack->id = id;
    if (send(stack, offsetof(struct stack_record, frames) + depth * 8))
        *sent = id;
    return id;
}

/* Walks from walk->registers. If it cannot finish, it leaves them at the last frame. */
static __always_inline __u64 walk_user_stack(struct walk *walk, __u32 image, bool is_64_bit,
                                             bool in_system_call)
{
    walk->page = (struct page_key){.page = NO_ADDRESS, .image = image};
    walk->window_address = NO_ADDRESS;
    walk->stack.image = image;
    walk->stack.id = stack_hash_add(0, image);
    walk->stack.depth = 0;
    walk->stack.outcome = is_64_bit ? WALK_TOO_DEEP : WALK_32_BIT;
    if (!is_64_bit)
        return intern_stack(&walk->stack, RECORD_STACK);

    add_frame(walk);
    if (in_system_call ? !recall_callers(walk) && walk_to_caller(walk)
                       : walk_to_caller(walk) && !recall_from_caller(walk)) {
        bpf_loop(MAX_FRAMES - 1, walk_iteration, &walk, 0);
        known_callers_learn(&walk->known, &walk->stack);
    }
    return intern_stack(&walk->stack, RECORD_STACK);
}

static __always_inline __u64 walk_kernel_stack(struct walk *walk, void *context)
{
    struct stack_record *stack = &walk->stack;
    long size = bpf_get_stack(context, stack->frames, MAX_KERNEL_FRAMES * 8, 0);

    if (size <= 0)
        return 0;
    stack->image = 0;
    stack->id = 0;
    stack->depth = size / 8;
    stack->outcome = WALK_COMPLETE;
    for (int i = 0; i < MAX_KERNEL_FRAMES && i < size / 8; i++)
        stack->id = stack_hash_add(stack->id, stack->frames[i]);
    return intern_stack(stack, RECORD_STACK);
}
