/* Adds the current task's Python frames to an observation, and whether it holds the GIL. */
#pragma once

#include "bpf/walk.bpf.h"

#define SEEN_CODES (1 << 14)

struct python_walk {
    struct python_target target;
    __u64 thread_pointer;
    __u64 next; /* the thread or the frame to read */
    __u64 found;
    __u64 has_new_code;
    struct python_object object;
    struct stack_record stack;
};

__u32 seen_codes[SEEN_CODES];

static __always_inline __u64 read_word(__u64 address)
{
    __u64 word = 0;

    bpf_probe_read_user(&word, sizeof(word), (void *)address);
    return word;
}

static __always_inline bool read_object(struct python_walk *walk, __u64 address, __u8 size)
{
    return address && !bpf_probe_read_user(&walk->object, size, (void *)address);
}

static __always_inline bool is_own_state(struct python_walk *walk, __u64 address)
{
    return read_object(walk, address, PYTHON_THREAD_BYTES) &&
           python_field(&walk->object, walk->target.layout.thread_id) == walk->thread_pointer;
}

static __always_inline bool holds_gil(struct python_walk *walk, __u64 interpreter)
{
    const struct python_layout *layout = &walk->target.layout;
    const struct python_gil *gil = (const void *)&walk->object;

    return read_object(walk,
                       layout->minor < 12 ? walk->target.runtime + layout->gil
                                          : read_word(interpreter + layout->gil),
                       sizeof(*gil)) &&
           gil->locked > 0 &&
           read_word(gil->last_holder + layout->thread_id) == walk->thread_pointer;
}

/* Most of OpenMP's workers never are, and need not be sought among Python's threads. */
__noinline int may_be_in_python(const struct stack_record *native, const struct python_walk *walk)
{
    if (!native || !walk)
        return false;

    __u64 size = walk->target.code_end - walk->target.code_start;
    for (__u32 i = 0; i < MAX_KNOWN_FRAMES; i++) {
        if (i == native->depth)
            return native->outcome != WALK_COMPLETE;
        if ((native->frames[i] & ~FRAME_INTERRUPTED) - walk->target.code_start < size)
            break;
    }
    return true;
}

static long try_thread(__u32 index __attribute__((unused)), struct python_walk **data)
{
    struct python_walk *walk = *data;

    walk->object.words[PYTHON_THREAD_NEXT / 8] = 0;
    if (is_own_state(walk, walk->next)) {
        walk->found = walk->next;
        return 1;
    }
    walk->next = python_field(&walk->object, PYTHON_THREAD_NEXT);
    if (!walk->next)
        return 1;
    return 0;
}

/* Leaves the state in walk->object. One that has been freed is no longer linked to. */
static __always_inline __u64 find_state(struct python_walk *walk, __u64 interpreter, __u64 known)
{
    __u64 list = interpreter + walk->target.layout.first_thread;

    if (is_own_state(walk, known)) {
        __u64 previous = python_field(&walk->object, PYTHON_THREAD_PREVIOUS);

        if (read_word(previous ? previous + PYTHON_THREAD_NEXT : list) == known)
            return known;
    }
    walk->next = read_word(list);
    walk->found = 0;
    bpf_loop(PYTHON_MOST_THREADS, try_thread, &walk, 0);
    return walk->found;
}

/* Returns false when the walk is over. */
__noinline int python_step(struct python_walk *walk)
{
    if (!walk)
        return false;

    const struct python_layout *layout = &walk->target.layout;
    struct stack_record *stack = &walk->stack;

    if (stack->depth >= MAX_FRAMES || !read_object(walk, walk->next, layout->frame_bytes))
        return false;

    __u64 previous = python_field(&walk->object, layout->frame_previous);
    __u64 code = python_code_of(layout, &walk->object);
    __u64 position = python_position_of(layout, &walk->object);

    if (python_marks_entry(layout, &walk->object)) {
        stack->frames[(stack->depth - 1) % MAX_FRAMES] |= PYTHON_ENTRY;
        stack->id = stack_hash_add(stack->id, PYTHON_ENTRY);
        walk->next = previous;
        return true;
    }
    if (!read_object(walk, code, PYTHON_CODE_BYTES))
        return false;

    __u64 check = python_check_of(layout, &walk->object);
    __u32 mark = stack_hash_add(check, stack->image);

    walk->has_new_code |= seen_codes[mark % SEEN_CODES] ^ mark;
    seen_codes[mark % SEEN_CODES] = mark;
    stack_add_frame(stack, code);
    stack_add_frame(stack, check | position);
    walk->next = previous;
    return true;
}

static long python_iteration(__u32 index __attribute__((unused)), struct python_walk **walk)
{
    int goes_on = python_step(*walk);

    barrier_var(goes_on); /* as in walk_iteration() */
    return !goes_on;
}

/* Call it after observe_memory(), which has left the native frames in `native`. */
__noinline int observe_python(struct observation *observation, struct thread_entry *entry,
                              const struct stack_record *native, struct python_walk *walk)
{
    if (!observation || !entry || !native || !walk)
        return 0;

    __u32 image_id = entry->identity.image;
    const struct image_entry *image = bpf_map_lookup_elem(&images, &image_id);

    if (!image || !image->python.runtime)
        return 0;
    walk->target = image->python;
    walk->thread_pointer = observation->thread_pointer;

    __u64 interpreter = read_word(walk->target.runtime + walk->target.layout.main_interpreter);
    if (holds_gil(walk, interpreter))
        observation->flags |= OBSERVED_HOLDS_GIL;
    if (!may_be_in_python(native, walk))
        return 0;
    entry->python_state = find_state(walk, interpreter, entry->python_state);
    if (!entry->python_state)
        return 0;

    struct stack_record *stack = &walk->stack;
    walk->next =
        read_word(python_frame_slot(&walk->target.layout, entry->python_state, &walk->object));
    walk->has_new_code = false;
    stack->image = image_id;
    stack->id = stack_hash_add(RECORD_PYTHON_STACK, image_id);
    stack->depth = 0;
    bpf_loop(MAX_FRAMES, python_iteration, &walk, 0);
    if (!stack->depth)
        return 0;
    stack->outcome = walk->next ? WALK_TOO_DEEP : WALK_COMPLETE;
    observation->python_stack = intern_stack(stack, RECORD_PYTHON_STACK);
    /* Its names have to be read while the code object lives. */
    if (walk->has_new_code)
        wake_collector();
    return 0;
}
