/*
 * Calls, jumps and loads of a slot all end in a distance from their own end, so every byte is tried
 * as the start of one. A first look, at many bytes at once, rules out nearly all of them.
 */
#include "binary/code/references.h"

#include <emmintrin.h>
#include <stdlib.h>
#include <string.h>

#include "binary/elf/imports.h"
#include "binary/module_private.h"

#define BLOCK_SIZE (1 << 16)
#define STRIDE 32
#define DISTANCE_SIZE 4
#define CALL 0xe8
#define JUMP 0xe9
#define TWO_BYTES 0x0f
#define BRANCHES 0x80
#define THROUGH_MEMORY 0xff
#define SHORT_JUMP 0xeb
#define SHORT_BRANCHES 0x70
#define SHORT_REACH 130
#define LEA 0x8d
#define MOV 0x8b
#define MODRM_MEMORY_MASK 0xc7
#define MODRM_FROM_IP 0x05
#define MAX_GROUPS 6

/* Targets that lie together, from the first to the last. */
struct group {
    uint64_t first;
    uint64_t span;
};

struct search {
    const GArray *targets;
    struct group groups[MAX_GROUPS];
    size_t group_count;
    GArray *addresses;
};

static int compare_addresses(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

bool references_has_target(const GArray *targets, uint64_t address)
{
    const uint64_t *sorted = (const void *)targets->data;

    /* One comparison, as either of two would go both ways at random. */
    return targets->len && address - sorted[0] <= sorted[targets->len - 1] - sorted[0] &&
           bsearch(&address, sorted, targets->len, sizeof(address), compare_addresses);
}

/* Fails if it takes too many groups to leave out every wider gap. */
static bool form_groups(struct search *search, uint64_t widest_gap)
{
    const uint64_t *sorted = &g_array_index(search->targets, uint64_t, 0);
    struct group *group = search->groups;

    *group = (struct group){sorted[0], 0};
    for (size_t i = 1; i < search->targets->len; i++) {
        if (sorted[i] - sorted[i - 1] > widest_gap) {
            if (++group == search->groups + MAX_GROUPS)
                return false;
            group->first = sorted[i];
        }
        group->span = sorted[i] - group->first;
    }
    search->group_count = group + 1 - search->groups;
    return true;
}

/* The first look. SSE2 has only a signed comparison, hence the shift by INT32_MIN. */
static inline bool may_reach(const struct group *group, const uint8_t *bytes, uint64_t address)
{
    uint32_t offset = address + DISTANCE_SIZE - group->first + INT32_MIN;
    __m128i offsets = _mm_add_epi32(_mm_set1_epi32((int)offset), _mm_setr_epi32(0, 4, 8, 12));
    __m128i limit = _mm_set1_epi32((int)(group->span + 1 + INT32_MIN));
    __m128i hits = _mm_setzero_si128();

    if (address + STRIDE + SHORT_REACH - group->first <= group->span + STRIDE + 2UL * SHORT_REACH ||
        group->span >= INT32_MAX)
        return true;
#pragma GCC unroll 8
    for (int i = 0; i < STRIDE / DISTANCE_SIZE; i++) {
        int at = i / DISTANCE_SIZE * (int)sizeof(__m128i) + i % DISTANCE_SIZE;
        __m128i reached = _mm_add_epi32(_mm_loadu_si128((const void *)(bytes + at)),
                                        _mm_add_epi32(offsets, _mm_set1_epi32(at)));

        hits = _mm_or_si128(hits, _mm_cmplt_epi32(reached, limit));
    }
    return _mm_movemask_epi8(hits);
}

static bool may_refer(const GArray *targets, const uint8_t *bytes, uint64_t address)
{
    int32_t distance;

    memcpy(&distance, bytes, sizeof(distance));
    if (references_has_target(targets, address + sizeof(distance) + distance))
        return true;
    return (bytes[0] == SHORT_JUMP || (bytes[0] & 0xf0) == SHORT_BRANCHES) &&
           references_has_target(targets, address + 2 + (int8_t)bytes[1]);
}

static void search_block(const struct search *search, const uint8_t *block, size_t size,
                         uint64_t start)
{
    for (size_t first = 0; first < size; first += STRIDE) {
        bool is_worth_a_look = false;

        for (size_t i = 0; i < search->group_count; i++)
            is_worth_a_look |= may_reach(&search->groups[i], block + first, start + first);
        for (uint64_t at = start + first; is_worth_a_look && at < start + MIN(size, first + STRIDE);
             at++) {
            if (may_refer(search->targets, block + (at - start), at))
                g_array_append_val(search->addresses, at);
        }
    }
}

void references_find(struct module *module, struct range range, GArray *targets, GArray *addresses)
{
    struct search search = {.targets = targets, .addresses = addresses};

    if (!targets->len)
        return;
    g_array_sort(targets, compare_addresses);
    for (uint64_t gap = STRIDE - 1; !form_groups(&search, gap);)
        gap = 2 * gap + 1;

    g_autofree uint8_t *block = g_malloc(BLOCK_SIZE + STRIDE + 2 * DISTANCE_SIZE);
    for (uint64_t start = range.start; start < range.end; start += BLOCK_SIZE) {
        size_t size = MIN(BLOCK_SIZE + DISTANCE_SIZE, range.end - start);

        if (!elf_file_read_uncached(module_file(module), start, block, size))
            return;
        memset(block + size, 0, STRIDE + DISTANCE_SIZE);
        search_block(&search, block, MIN(size, BLOCK_SIZE), start);
    }
}

void references_find_loaded(struct module *module, struct range range, GArray *addresses)
{
    size_t size = range.end - range.start;
    g_autofree uint8_t *bytes = g_malloc(size);

    if (!elf_file_read_uncached(module_file(module), range.start, bytes, size))
        return;
    for (size_t at = 2; at + DISTANCE_SIZE <= size; at++) {
        int32_t distance;

        if ((bytes[at - 1] & MODRM_MEMORY_MASK) != MODRM_FROM_IP)
            continue;
        memcpy(&distance, bytes + at, sizeof(distance));

        uint64_t address = range.start + at + DISTANCE_SIZE + distance;
        const struct import *import = bytes[at - 2] == MOV ? import_in_slot(module, address) : NULL;
        if (import && import->definition)
            g_array_append_vals(addresses, &import->definition, 1);
        else if (bytes[at - 2] == LEA)
            g_array_append_val(addresses, address);
    }
}

/* Where the instruction leads whose distance starts at bytes[0]; or 0. */
static uint64_t exit_at(struct module *module, const uint8_t *bytes, uint64_t address)
{
    int32_t distance;

    if (bytes[-1] == SHORT_JUMP || (bytes[-1] & 0xf0) == SHORT_BRANCHES)
        return address + 1 + (int8_t)bytes[0];
    memcpy(&distance, bytes, sizeof(distance));

    uint64_t target = address + DISTANCE_SIZE + distance;
    const struct import *import = NULL;
    if (bytes[-2] == THROUGH_MEMORY && (bytes[-1] & MODRM_MEMORY_MASK) == MODRM_FROM_IP)
        import = import_in_slot(module, target);
    else if (bytes[-1] == CALL || bytes[-1] == JUMP ||
             (bytes[-2] == TWO_BYTES && (bytes[-1] & 0xf0) == BRANCHES))
        import = import_of_stub(module, target);
    else
        return 0;
    return import ? import->definition : target;
}

void references_find_exits(struct module *module, struct range range, GArray *addresses)
{
    size_t size = range.end - range.start;
    g_autofree uint8_t *padded = g_malloc0(1 + size + DISTANCE_SIZE);

    if (!elf_file_read_uncached(module_file(module), range.start, padded + 1, size))
        return;
    for (size_t at = 1; at < size; at++) {
        uint64_t target = exit_at(module, padded + 1 + at, range.start + at);

        if (target && !range_holds(&range, target))
            g_array_append_val(addresses, target);
    }
}
