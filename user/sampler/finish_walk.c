#include "sampler/finish_walk.h"

#include <unistd.h>

#include "binary/unwind/unwind_rows.h"

struct live_memory {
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

static const struct unwind_row *find_row(const struct walk_request *request, uint64_t address)
{
    const struct mapping *mapping = address_space_find(request->space, address, request->time_ns);

    if (!mapping || !mapping->module)
        return NULL;

    uint64_t offset = address % UNWIND_PAGE_SIZE;
    size_t count;
    const struct unwind_row *rows =
        unwind_rows(mapping->module, address - offset - mapping->bias, &count);

    while (count > 0 && rows[count - 1].page_offset > offset)
        count--;
    return count ? &rows[count - 1] : NULL;
}

enum walk_outcome finish_walk(struct walk_request *request, __u64 *frames, uint32_t *depth)
{
    struct unwind_registers *registers = &request->registers;
    struct live_memory live = {.fd = request->memory_fd};

    if (!registers->known)
        return WALK_32_BIT;
    while (*depth < MAX_FRAMES) {
        const struct unwind_row *row = find_row(request, unwind_code_address(registers));
        enum unwind_result result = UNWIND_FAILED;

        frames[(*depth)++] = registers->ip | (registers->interrupted ? FRAME_INTERRUPTED : 0);
        if (row && request->copy)
            result = unwind_step(row, registers, read_copy, (void *)request->copy);
        else if (row)
            result = unwind_step(row, registers, read_live, &live);
        if (result != UNWIND_CALLER)
            return result == UNWIND_ROOT ? WALK_COMPLETE : WALK_FAILED;
    }
    return WALK_TOO_DEEP;
}
