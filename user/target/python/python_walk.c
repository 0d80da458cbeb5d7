#include "target/python/python_walk.h"

#include "target/memory.h"

#define BLOCK_BYTES 4096

static uint64_t read_word(pid_t tid, uint64_t address)
{
    uint64_t word;

    return memory_read_all(tid, address, &word, sizeof(word)) ? word : 0;
}

/*
 * Python knows a thread by its pthread_t, which glibc keeps just above its stack. Only the first
 * thread's lies elsewhere, and that thread is the last in the list.
 */
static void find_state(struct python_thread *thread)
{
    const struct python_layout *layout = &thread->target.layout;
    uint64_t interpreter =
        read_word(thread->tid, thread->target.runtime + layout->main_interpreter);
    uint64_t state = read_word(thread->tid, interpreter + layout->first_thread);
    struct python_object object;

    thread->state = 0;
    for (int i = 0; i < PYTHON_MOST_THREADS && state &&
                    memory_read_all(thread->tid, state, &object, PYTHON_THREAD_BYTES);
         i++) {
        uint64_t id = python_field(&object, layout->thread_id);
        uint64_t next = python_field(&object, PYTHON_THREAD_NEXT);

        if (id > thread->stack_pointer ? !thread->state || id < thread->id
                                       : !thread->state && !next) {
            thread->state = state;
            thread->id = id;
        }
        state = next;
    }
}

static bool read_state(const struct python_thread *thread, struct python_object *object)
{
    return thread->state &&
           memory_read_all(thread->tid, thread->state, object, PYTHON_THREAD_BYTES) &&
           python_field(object, thread->target.layout.thread_id) == thread->id;
}

/* Frames mostly lie side by side, and a call costs far more than its bytes. */
struct block {
    uint64_t address;
    size_t size;
    uint8_t bytes[BLOCK_BYTES + sizeof(struct python_object)];
};

static bool read_frame(const struct python_thread *thread, struct block *block, uint64_t address,
                       struct python_object *frame)
{
    uint64_t offset = address % BLOCK_BYTES;

    if (block->address != address - offset) {
        block->address = address - offset;
        block->size = memory_read(thread->tid, block->address, block->bytes, sizeof(block->bytes));
    }
    memcpy(frame, block->bytes + offset, sizeof(*frame));
    return offset + thread->target.layout.frame_bytes <= block->size;
}

/* Returns how many of the words have theirs. */
static uint32_t add_checks(const struct python_thread *thread, __u64 *words, uint32_t count)
{
    uint8_t codes[MAX_FRAMES / 2][PYTHON_CODE_BYTES];
    struct iovec from[MAX_FRAMES / 2];
    struct python_object code;

    for (size_t i = 0; i < count / 2; i++)
        from[i] = (struct iovec){GSIZE_TO_POINTER(words[2 * i]), PYTHON_CODE_BYTES};

    ssize_t got =
        process_vm_readv(thread->tid, &(struct iovec){codes, sizeof(codes)}, 1, from, count / 2, 0);
    size_t depth = MAX(got, 0) / PYTHON_CODE_BYTES;

    for (size_t i = 0; i < depth; i++) {
        memcpy(&code, codes[i], PYTHON_CODE_BYTES);
        words[2 * i + 1] |= python_check_of(&thread->target.layout, &code);
    }
    return 2 * depth;
}

uint32_t python_walk(struct python_thread *thread, __u64 *words, bool *lacks_callers)
{
    const struct python_layout *layout = &thread->target.layout;
    struct block block = {.address = 1};
    struct python_object object;
    uint32_t count = 0;

    *lacks_callers = true;
    if (!read_state(thread, &object)) {
        find_state(thread);
        if (!read_state(thread, &object))
            return 0;
    }

    uint64_t frame = read_word(thread->tid, python_frame_slot(layout, thread->state, &object));
    for (int i = 0; frame && i < MAX_FRAMES && count < MAX_FRAMES &&
                    read_frame(thread, &block, frame, &object);
         i++) {
        if (!python_marks_entry(layout, &object)) {
            words[count++] = python_code_of(layout, &object);
            words[count++] = python_position_of(layout, &object);
        } else if (count) {
            words[count - 1] |= PYTHON_ENTRY;
        }
        frame = python_field(&object, layout->frame_previous);
    }

    uint32_t checked = add_checks(thread, words, count);
    *lacks_callers = frame || checked < count;
    return checked;
}
