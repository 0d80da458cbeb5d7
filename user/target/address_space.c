#include "target/address_space.h"

#include "base/clock.h"
#include "base/hash.h"
#include "binary/ranges.h"
#include "binary/symbols/symbols.h"
#include "binary/unwind/unwind_rows.h"

/* No sample waits this long to be resolved. */
#define HISTORY_NS (10000 * NS_PER_MS)

#define RECENT_ROW_BITS 9

struct recent_row {
    uint64_t address;
    const struct unwind_row *row;
};

/* Mappings that overlap are one stretch, so stretches do not. */
struct stretch {
    struct range range;
    guint oldest;
    guint newest;
};

static struct mapping *mapping_at(const struct address_space *space, guint index)
{
    return &g_array_index(space->mappings, struct mapping, index);
}

static bool overlaps(const struct mapping *one, const struct mapping *other)
{
    return one->start < other->end && other->start < one->end;
}

static bool covers(const struct mapping *outer, const struct mapping *inner)
{
    return outer->start <= inner->start && inner->end <= outer->end;
}

void address_space_init(struct address_space *space, const struct address_space *parent)
{
    *space = (struct address_space){
        .mappings = parent ? g_array_ref(parent->mappings)
                           : g_array_new(FALSE, FALSE, sizeof(struct mapping)),
        .stretches = parent ? g_array_ref(parent->stretches)
                            : g_array_new(FALSE, FALSE, sizeof(struct stretch)),
        .recent_rows = g_new0(struct recent_row, 1 << RECENT_ROW_BITS),
    };
}

void address_space_clear(struct address_space *space)
{
    g_array_unref(space->mappings);
    g_array_unref(space->stretches);
    g_free(space->recent_rows);
}

static void add_stretch(struct address_space *space, guint index)
{
    GArray *stretches = space->stretches;
    const struct mapping *mapping = mapping_at(space, index);
    struct stretch added = {{mapping->start, mapping->end}, index, index};
    struct stretch *last = ranges_floor(stretches, mapping->end - 1);
    guint at = last ? last + 1 - (struct stretch *)stretches->data : 0;

    while (at &&
           (last = &g_array_index(stretches, struct stretch, at - 1))->range.end > mapping->start) {
        added.range = (struct range){MIN(added.range.start, last->range.start),
                                     MAX(added.range.end, last->range.end)};
        added.oldest = MIN(added.oldest, last->oldest);
        g_array_remove_index(stretches, --at);
    }
    g_array_insert_val(stretches, at, added);
}

/* Drops what the newest mapping of that age over the same place has hidden ever since. */
static void forget_history(struct address_space *space, const struct mapping *latest)
{
    struct mapping hider = {0};

    for (guint i = space->mappings->len; i-- > 0;) {
        const struct mapping *mapping = mapping_at(space, i);

        if (covers(&hider, mapping))
            g_array_remove_index(space->mappings, i);
        else if (overlaps(mapping, latest) && mapping->mapped_ns + HISTORY_NS < latest->mapped_ns)
            hider = *mapping;
    }
}

struct mapping *address_space_add(struct address_space *space, const struct mapping *mapping)
{
    struct mapping added = *mapping;
    bool overlaps_any = false;

    for (guint i = space->mappings->len; i-- > 0 && !added.replaces;) {
        const struct mapping *older = mapping_at(space, i);

        if (!overlaps(older, mapping))
            continue;
        overlaps_any = true;
        added.replaces = older->module != mapping->module || older->bias != mapping->bias;
        if (!added.replaces && covers(older, mapping))
            return NULL;
    }
    /* A JIT compiler makes thousands of these. */
    if (!added.module && !overlaps_any)
        return NULL;

    g_autoptr(GArray) shared = space->mappings;
    g_autoptr(GArray) shared_stretches = space->stretches;
    space->mappings = g_array_copy(shared);
    space->stretches = g_array_copy(shared_stretches);
    if (added.replaces) {
        space->settled_ns = MAX(space->settled_ns, added.mapped_ns);
        forget_history(space, &added);
        memset(space->recent_rows, 0, sizeof(struct recent_row) << RECENT_ROW_BITS);
    }
    g_array_append_val(space->mappings, added);

    bool has_forgotten = space->mappings->len <= shared->len;
    if (has_forgotten)
        g_array_set_size(space->stretches, 0);
    for (guint i = has_forgotten ? 0 : shared->len; i < space->mappings->len; i++)
        add_stretch(space, i);
    return mapping_at(space, space->mappings->len - 1);
}

bool address_space_has(const struct address_space *space, const struct module *module)
{
    for (guint i = 0; i < space->mappings->len; i++) {
        if (mapping_at(space, i)->module == module)
            return true;
    }
    return false;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address,
                                         uint64_t time_ns)
{
    const struct stretch *stretch = ranges_find(space->stretches, address);

    for (guint i = stretch ? stretch->newest + 1 : 0; i-- > 0 && i >= stretch->oldest;) {
        const struct mapping *mapping = mapping_at(space, i);

        if (address >= mapping->start && address < mapping->end && mapping->mapped_ns <= time_ns)
            return mapping;
    }
    return NULL;
}

const struct unwind_row *address_space_row(const struct address_space *space, uint64_t address,
                                           uint64_t time_ns)
{
    struct recent_row *recent =
        &space->recent_rows[address * HASH_MULTIPLIER >> (64 - RECENT_ROW_BITS)];
    bool is_settled = time_ns >= space->settled_ns;

    if (is_settled && recent->address == address)
        return recent->row;

    struct code_location code = address_space_locate(space, address, true, time_ns);
    const struct unwind_row *row = code.module ? unwind_row_at(code.module, code.address) : NULL;
    if (is_settled && row)
        *recent = (struct recent_row){address, row};
    return row;
}

struct code_location mapping_locate(const struct mapping *mapping, uint64_t address,
                                    bool interrupted)
{
    if (!mapping || !mapping->module)
        return (struct code_location){NULL, address, interrupted};
    return (struct code_location){mapping->module, address - mapping->bias, interrupted};
}

struct code_location address_space_locate(const struct address_space *space, uint64_t address,
                                          bool interrupted, uint64_t time_ns)
{
    return mapping_locate(address_space_find(space, address - !interrupted, time_ns), address,
                          interrupted);
}

/* Only code is tracked, but a file's data is loaded with the same bias. */
char *address_space_variable(const struct address_space *space, uint64_t address)
{
    char *name = NULL;

    for (guint i = space->mappings->len; !name && i--;) {
        const struct mapping *mapping = &g_array_index(space->mappings, struct mapping, i);

        if (mapping->module)
            name = symbols_variable(mapping->module, address - mapping->bias);
    }
    return name;
}
