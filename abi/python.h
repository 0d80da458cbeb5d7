/*
 * One step up CPython's stack of frames, compiled for both BPF and user space.
 *
 * A Python stack is a list of words, two for each frame, innermost first. The first is the address
 * of its code object. The second holds the instruction's offset and a check of that object, by
 * which a later reader knows whether another has taken its address.
 */
#pragma once

#include "abi/kernel_types.h"

#define PYTHON_MOST_THREADS 1024
/* In the second word: the frame is the outermost that one call of the interpreter's loop runs. */
#define PYTHON_ENTRY (1U << 31)
#define PYTHON_OFFSET_MASK (PYTHON_ENTRY - 1)

/* These are the same in every version. */
#define PYTHON_THREAD_PREVIOUS 0
#define PYTHON_THREAD_NEXT 8
#define PYTHON_THREAD_BYTES 184
#define PYTHON_CODE_BYTES 144
#define PYTHON_OWNED_BY_C 3 /* or more: the frame only marks a call from C */

/* Offsets into CPython's structures. */
struct python_layout {
    __u16 minor;
    __u16 main_interpreter; /* in the runtime */
    __u16 gil;              /* up to 3.11 in the runtime; then of a pointer in the interpreter */
    __u16 first_thread;     /* in the interpreter */
    __u8 thread_id;
    __u8 thread_frame; /* in 3.11 and 3.12 of a pointer to a record that has the frame */
    __u8 frame_bytes;
    __u8 frame_previous;
    __u8 frame_code;
    __u8 frame_instruction;
    __u8 frame_owner; /* in 3.11, whether it is an entry */
    __u8 code_first_line;
    __u8 code_file;
    __u8 code_name;
    __u8 code_lines;
    __u8 code_instructions;
    __u8 unused[4];
};

struct python_target {
    __u64 runtime; /* the address of _PyRuntime; 0 if there is nothing to read */
    __u64 code_start;
    __u64 code_end;
    struct python_layout layout;
};

/* The start of one of those structures. */
struct python_object {
    __u64 words[32];
};

struct python_gil {
    __u64 interval;
    __u64 last_holder; /* a thread's state */
    __s32 locked;
};

#define PYTHON_INLINE static inline __attribute__((always_inline))

PYTHON_INLINE __u64 python_field(const struct python_object *object, __u8 offset)
{
    return object->words[offset / 8] >> offset % 8 * 8;
}

/* Where the address of a thread's innermost frame is kept. */
PYTHON_INLINE __u64 python_frame_slot(const struct python_layout *layout, __u64 address,
                                      const struct python_object *thread)
{
    if (layout->minor == 11 || layout->minor == 12)
        return python_field(thread, layout->thread_frame) + (layout->minor == 11 ? 8 : 0);
    return address + layout->thread_frame;
}

/* Such a frame has no code, and makes the one that it called an entry. */
PYTHON_INLINE bool python_marks_entry(const struct python_layout *layout,
                                      const struct python_object *frame)
{
    return layout->minor >= 12 &&
           (__u8)python_field(frame, layout->frame_owner) >= PYTHON_OWNED_BY_C;
}

PYTHON_INLINE __u64 python_code_of(const struct python_layout *layout,
                                   const struct python_object *frame)
{
    return python_field(frame, layout->frame_code) & -8ULL; /* 3.14 tags it */
}

/* The second word, without its check. A frame that has not begun has the highest offset. */
PYTHON_INLINE __u32 python_position_of(const struct python_layout *layout,
                                       const struct python_object *frame)
{
    __u64 instruction = python_field(frame, layout->frame_instruction);
    __u32 offset = instruction - python_code_of(layout, frame) - layout->code_instructions;

    if (layout->minor == 10)
        return 2 * (__u32)instruction | PYTHON_ENTRY;
    if (layout->minor == 11 && (__u8)python_field(frame, layout->frame_owner))
        return offset | PYTHON_ENTRY;
    return offset & PYTHON_OFFSET_MASK;
}

/* The upper half of the second word. */
PYTHON_INLINE __u64 python_check_of(const struct python_layout *layout,
                                    const struct python_object *code)
{
    const __u64 factor = 0x9e3779b97f4a7c15ULL;
    __u64 check = (__u32)python_field(code, layout->code_first_line);

    check = (check + python_field(code, layout->code_file)) * factor;
    check = (check + python_field(code, layout->code_name)) * factor;
    check = (check + python_field(code, layout->code_lines)) * factor;
    return check >> 32 << 32;
}
