#include "record/pipeline/region_calls.h"

#include "openmp/stack/runtime_calls.h"

/* More than a process can make: keeps the sums of a scribbled table in range. */
#define MAX_CALLS_OF_ROW (1ULL << 48)

struct counted_row {
    uint64_t calls_before;
    uint32_t region;          /* 0 if its site does not tell */
    bool is_shared;           /* by the regions of libraries that took turns at one address */
    uint64_t resolved_for_ns; /* the address space's settled_ns then, plus 1 */
};

struct region_counter {
    struct code_points *points;
    const struct image *image;
    uint32_t process;
    struct counted_row *rows; /* NULL until there is a table */
};

struct region_counter *region_counter_new(struct code_points *points, const struct image *image,
                                          uint32_t process)
{
    struct region_counter *counter = g_new0(struct region_counter, 1);

    *counter = (struct region_counter){points, image, process, NULL};
    if (image->was_attached && image->table) {
        counter->rows = g_new0(struct counted_row, TABLE_REGION_COUNT);
        for (uint32_t i = 0; i < TABLE_REGION_COUNT; i++)
            counter->rows[i].calls_before = shim_table_region(image->table, i).calls;
    }
    return counter;
}

void region_counter_free(struct region_counter *counter)
{
    if (!counter)
        return;
    g_free(counter->rows);
    g_free(counter);
}

/* clang gives the call that serializes a region the pragma's line. */
static uint32_t serialized_region(struct profile *profile, const struct code_point *site)
{
    struct frame region = *profile_frame(profile, site->frames[site->frame_count - 1]);

    region.kind = FRAME_REGION;
    region.pragma_line = region.line;
    return region.line ? profile_region_of(profile, profile_intern_frame(profile, &region)) : 0;
}

static bool has_body(const struct table_region *row)
{
    return row->body > TABLE_TAIL_CALLED_FORK;
}

static uint32_t region_at(struct region_counter *counter, const struct table_region *row,
                          struct code_location location)
{
    const struct code_point *point = code_point_at(counter->points, location);

    if (has_body(row))
        return point->body ? code_points_body_frame(counter->points, location.module, point->body)
                           : 0;

    struct runtime_call entry = runtime_call_from(counter->image, point, ENTRY_FORK);
    if (row->body == TABLE_TAIL_CALLED_FORK) {
        if (!entry.call.body)
            return 0;
        entry = runtime_call_through(counter->image, entry.module, entry.call.body->address,
                                     ENTRY_FORK);
    }
    if (entry.entry_point.kind == ENTRY_SERIALIZED)
        return serialized_region(code_points_profile(counter->points), point);
    return entry.call.body ? code_points_body_frame(counter->points, entry.module, entry.call.body)
                           : 0;
}

/* Tries all the code that has been at the row's address. If several fit, none has a known count. */
static void resolve(struct region_counter *counter, const struct table_region *row,
                    struct counted_row *counted)
{
    const struct address_space *space = &counter->image->space;
    uint64_t address = has_body(row) ? row->body : row->site;

    counted->resolved_for_ns = space->settled_ns + 1;
    for (guint i = 0; i < space->mappings->len; i++) {
        const struct mapping *mapping = &g_array_index(space->mappings, struct mapping, i);
        struct code_location location = {mapping->module, address - mapping->bias, has_body(row)};
        bool holds = mapping->module && address >= mapping->start && address < mapping->end;
        uint32_t region = holds ? region_at(counter, row, location) : 0;

        if (!counted->region)
            counted->region = region;
        counted->is_shared |= region && region != counted->region;
    }
    if (counted->is_shared)
        profile_forget_region_calls(code_points_profile(counter->points), counter->process,
                                    counted->region);
}

void region_counter_update(struct region_counter *counter)
{
    if (!counter->image->table)
        return;

    g_autoptr(GHashTable) calls_of_region = g_hash_table_new(NULL, NULL);
    if (!counter->rows)
        counter->rows = g_new0(struct counted_row, TABLE_REGION_COUNT);
    for (uint32_t i = 0; i < TABLE_REGION_COUNT; i++) {
        struct table_region row = shim_table_region(counter->image->table, i);
        struct counted_row *counted = &counter->rows[i];

        if (!row.site || row.calls <= counted->calls_before)
            continue;
        if (!counted->is_shared && counted->resolved_for_ns <= counter->image->space.settled_ns)
            resolve(counter, &row, counted);
        if (counted->is_shared)
            continue;

        void *region = GUINT_TO_POINTER(counted->region);
        uint64_t calls = GPOINTER_TO_SIZE(g_hash_table_lookup(calls_of_region, region));
        calls += MIN(row.calls - counted->calls_before, MAX_CALLS_OF_ROW);
        g_hash_table_insert(calls_of_region, region, GSIZE_TO_POINTER(calls));
    }

    GHashTableIter regions;
    void *region;
    void *calls;
    g_hash_table_iter_init(&regions, calls_of_region);
    while (g_hash_table_iter_next(&regions, &region, &calls)) {
        if (region)
            profile_set_region_calls(code_points_profile(counter->points), counter->process,
                                     GPOINTER_TO_UINT(region), GPOINTER_TO_SIZE(calls));
    }
}
