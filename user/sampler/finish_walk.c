#include "sampler/finish_walk.h"

#include <unistd.h>

#include "binary/code/calls.h"

/* These bound the search through code that has no rows. */
#define MAX_FRAME_BYTES (64 << 10)
#define MAX_GUESSES 32
#define SAVED_WORDS 12
#define SAVED_AREA_BYTES 256
#define STALE_FRAMES 8
/* A wrong guess soon meets a word that is no return address. */
#define CONVINCING_FRAMES 3

struct walker {
    const struct walk_request *request;
    unwind_reader *read;
    void *memory;
    __u64 *frames;
    uint32_t *depth;
    int guesses_left;
};

struct live_memory {
    const struct stack_bytes *copy; /* which goes first, or NULL */
    int fd;
    bool has_page;
    uint64_t page;
    __u64 words[UNWIND_PAGE_SIZE / sizeof(__u64)];
};

static bool read_copy(void *memory, __u64 address, __u64 *value)
{
    const struct stack_bytes *copy = memory;
    uint64_t at = address - copy->address;

    if (at >= copy->size || copy->size - at < sizeof(*value))
        return false;
    memcpy(value, copy->bytes + at, sizeof(*value));
    return true;
}

static bool read_live(void *memory, __u64 address, __u64 *value)
{
    struct live_memory *live = memory;
    uint64_t page = address & -(uint64_t)UNWIND_PAGE_SIZE;

    if (live->copy && read_copy((void *)live->copy, address, value))
        return true;
    if (!live->has_page || live->page != page) {
        live->page = page;
        live->has_page =
            pread(live->fd, live->words, UNWIND_PAGE_SIZE, (off_t)page) == UNWIND_PAGE_SIZE;
    }
    if (!live->has_page || address % sizeof(*value))
        return false;
    *value = live->words[(address - page) / sizeof(*value)];
    return true;
}

static const struct mapping *mapping_with_file(const struct address_space *space, uint64_t address,
                                               uint64_t time_ns)
{
    const struct mapping *mapping = address_space_find(space, address, time_ns);

    return mapping && mapping->module ? mapping : NULL;
}

static const struct unwind_row *row_at(const struct walker *walker, uint64_t address)
{
    return address_space_row(walker->request->space, address, walker->request->time_ns);
}

static bool is_system_code(const struct walker *walker, uint64_t address)
{
    const struct mapping *mapping =
        mapping_with_file(walker->request->space, address, walker->request->time_ns);

    return mapping && module_role(mapping->module, address - mapping->bias) == CODE_SYSTEM;
}

enum way_in call_can_lead_to(const struct walk_request *request, uint64_t return_address,
                             uint64_t code)
{
    const struct mapping *caller =
        mapping_with_file(request->space, return_address - 1, request->time_ns);
    struct code_location called =
        address_space_locate(request->space, code, true, request->time_ns);

    return caller ? call_reaches(caller->module, return_address - caller->bias, called.module,
                                 called.address)
                  : NO_WAY;
}

/* How the call before a return address can have led into the gap: its file, or NULL if generated.
 */
static enum way_in way_into_gap(const struct walker *walker, uint64_t word, struct module *gap)
{
    const struct walk_request *request = walker->request;
    const struct mapping *mapping = mapping_with_file(request->space, word - 1, request->time_ns);
    const struct instruction *instruction =
        mapping && row_at(walker, word - 1) ? calls_ending_at(mapping->module, word - mapping->bias)
                                            : NULL;
    struct call call;

    if (!instruction)
        return NO_WAY;
    if (!instruction->target || !calls_decode(mapping->module, word - mapping->bias, &call) ||
        call.indirect)
        return BY_POINTER;
    if (!gap)
        return NO_WAY;
    if (call.target)
        return mapping->module == gap && !row_at(walker, call.target + mapping->bias) ? BY_NAME
                                                                                      : NO_WAY;
    return call.callee && module_find_export(gap, call.callee) ? BY_NAME : NO_WAY;
}

/* Frames that have returned can still lead to the root, through the call that is under way now. */
static bool are_stale(const struct walker *walker, uint32_t first, struct module *gap)
{
    for (uint32_t i = first + 1; gap && i < MIN(*walker->depth, first + STALE_FRAMES); i++) {
        if (!row_at(walker, walker->frames[i] - 1))
            break;
        if (way_into_gap(walker, walker->frames[i], gap) == BY_NAME)
            return true;
    }
    return false;
}

static enum walk_outcome walk(struct walker *walker, struct unwind_registers registers,
                              uint32_t frames_to_convince);

/* The code may have left the frame pointer alone, or saved it among its first words. */
static bool walk_from_slot(struct walker *walker, const struct unwind_registers *in_gap, __u64 slot,
                           __u64 return_address)
{
    __u64 frame_pointer = unwind_frame_pointer(in_gap);
    uint32_t depth = *walker->depth;
    bool was_convincing = false;

    for (__u64 saved = 0; saved <= SAVED_WORDS && walker->guesses_left > 0; saved++) {
        if (saved && (!walker->read(walker->memory, slot - saved * sizeof(slot), &frame_pointer) ||
                      frame_pointer <= slot || frame_pointer - slot > MAX_FRAME_BYTES))
            continue;
        walker->guesses_left--;
        if (walk(walker, unwind_registers_of_return(return_address, slot, frame_pointer),
                 CONVINCING_FRAMES) == WALK_COMPLETE)
            return true;
        was_convincing |= *walker->depth - depth > CONVINCING_FRAMES;
        *walker->depth = depth;
    }
    /* A later guess would leave out frames that are real, and perhaps a region with them. */
    if (was_convincing)
        walker->guesses_left = 0;
    return false;
}

static bool search_for_caller(struct walker *walker, const struct unwind_registers *in_gap,
                              struct module *gap, struct range slots)
{
    uint32_t depth = *walker->depth;
    __u64 word;

    for (__u64 slot = slots.start;
         slot < slots.end && walker->guesses_left > 0 && walker->read(walker->memory, slot, &word);
         slot += sizeof(word)) {
        if (way_into_gap(walker, word, gap) && walk_from_slot(walker, in_gap, slot, word) &&
            !are_stale(walker, depth, gap))
            return true;
        *walker->depth = depth;
    }
    return false;
}

/*
 * Generated code, and some assembly, has no rows. Its caller's return address is further up the
 * stack, among stale ones. So one is believed only if the walk from there reaches the root.
 */
static enum walk_outcome cross_gap(struct walker *walker, const struct unwind_registers *in_gap)
{
    const struct walk_request *request = walker->request;
    uint64_t address = unwind_code_address(in_gap);
    const struct mapping *mapping = mapping_with_file(request->space, address, request->time_ns);
    struct module *gap = mapping ? mapping->module : NULL;
    bool is_first_gap = walker->guesses_left == MAX_GUESSES;
    __u64 start = unwind_stack_pointer(in_gap);
    __u64 anchor = unwind_frame_anchor(in_gap, MAX_FRAME_BYTES);

    /* libc has gaps where the stack is being replaced, as on the way out of a signal's handler. */
    if (is_system_code(walker, address))
        return WALK_FAILED;
    if (search_for_caller(walker, in_gap, gap, (struct range){start, start + MAX_FRAME_BYTES}))
        return WALK_COMPLETE;
    /* A large frame is full of stale ones, but code that aligns it keeps its top in a register. */
    if (!is_first_gap || anchor < start + UNWIND_PAGE_SIZE)
        return WALK_FAILED;
    walker->guesses_left = MAX_GUESSES - 1;
    return search_for_caller(walker, in_gap, gap, (struct range){anchor, anchor + SAVED_AREA_BYTES})
               ? WALK_COMPLETE
               : WALK_FAILED;
}

/* /proc gives no frame pointer for a sleeper. It lies just below the frame's return address. */
static enum walk_outcome guess_frame(struct walker *walker, const struct unwind_registers *lost)
{
    uint32_t depth = *walker->depth;
    __u64 start = unwind_stack_pointer(lost);
    /* The loader's frames from the program's start would else hang from any call by pointer. */
    enum way_in least =
        walker->request->is_trial && is_system_code(walker, unwind_code_address(lost)) ? BY_NAME
                                                                                       : BY_POINTER;
    __u64 word;

    for (__u64 slot = start; slot < start + MAX_FRAME_BYTES && walker->guesses_left > 0 &&
                             walker->read(walker->memory, slot, &word);
         slot += sizeof(word)) {
        if (!row_at(walker, word - 1) ||
            call_can_lead_to(walker->request, word, unwind_code_address(lost)) < least)
            continue;
        walker->guesses_left--;
        *walker->depth = depth - 1;
        if (walk(walker, unwind_with_frame_below(lost, slot), 0) == WALK_COMPLETE)
            return WALK_COMPLETE;
    }
    *walker->depth = depth;
    return WALK_FAILED;
}

static enum walk_outcome walk(struct walker *walker, struct unwind_registers registers,
                              uint32_t frames_to_convince)
{
    for (uint32_t walked = 1; *walker->depth < MAX_FRAMES;) {
        uint64_t code = unwind_code_address(&registers);
        const struct unwind_row *row = row_at(walker, code);

        walker->frames[(*walker->depth)++] =
            registers.ip | (registers.interrupted ? FRAME_INTERRUPTED : 0);
        if (walker->request->last_registers && walker->guesses_left == MAX_GUESSES)
            *walker->request->last_registers = registers;
        if (!row)
            return walked >= frames_to_convince && !walker->request->is_trial
                       ? cross_gap(walker, &registers)
                       : WALK_FAILED;
        if (unwind_lacks_frame_pointer(row, &registers))
            return guess_frame(walker, &registers);
        /* The loader's frames from the program's start lie about in large frames. */
        walked += frames_to_convince && !is_system_code(walker, code);

        enum unwind_result result = unwind_step(row, &registers, walker->read, walker->memory);
        uint64_t *top = walker->request->top;

        if (result == UNWIND_ROOT && top)
            *top = MAX(*top, unwind_stack_pointer(&registers));
        if (result != UNWIND_CALLER)
            return result == UNWIND_ROOT ? WALK_COMPLETE : WALK_FAILED;
        if (walker->request->is_trial && !call_can_lead_to(walker->request, registers.ip, code))
            return WALK_FAILED;
    }
    return WALK_TOO_DEEP;
}

enum walk_outcome finish_walk(const struct walk_request *request, __u64 *frames, uint32_t *depth)
{
    bool is_live = !request->copy || request->reads_beyond_copy;
    struct live_memory live; /* its page is too large to clear for each sample */

    live.copy = request->copy;
    live.fd = request->memory_fd;
    live.has_page = false;

    struct walker walker = {
        .request = request,
        .read = is_live ? read_live : read_copy,
        .memory = is_live ? &live : (void *)request->copy,
        .frames = frames,
        .depth = depth,
        .guesses_left = MAX_GUESSES,
    };

    return request->registers.known ? walk(&walker, request->registers, 0) : WALK_32_BIT;
}
