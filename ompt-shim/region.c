/*
 * A region's id holds its opener's slot and its row, and the two arrays that these index hardly
 * ever change. So a worker learns all about its region without reading a cache line that the opener
 * has just written, which would cost a tenth of an empty region.
 */
#include "ompt-shim/region.h"

#define MAX_ROW_PROBES 32
#define MAX_NESTING 16

union region_id {
    __u64 word;
    struct {
        __u64 serial : TABLE_SERIAL_BITS;
        __u64 nonzero : 1;
        __u64 row : TABLE_REGION_BITS + 1;
        __u64 opener : TABLE_SLOT_BITS;
    };
};

static __u32 opener_tids[TABLE_SLOT_COUNT];
static __u64 row_sites[REGION_NO_ROW + 1];
static _Alignas(64) struct innermost_region outer_regions[TABLE_SLOT_COUNT][MAX_NESTING];

static bool row_is_for(struct table_region *row, __u64 site, __u64 body)
{
    __u64 seen = LOAD(row->site);

    if (!seen && __atomic_compare_exchange_n(&row->site, &seen, site, false, __ATOMIC_ACQ_REL,
                                             __ATOMIC_ACQUIRE)) {
        STORE(row->body, body);
        return true;
    }
    return seen == site && LOAD(row->body) == body;
}

__u32 region_count(struct table_header *table, __u64 site, __u64 body)
{
    struct table_region *rows = table_at(table, TABLE_REGIONS_OFFSET);
    __u32 home = table_hash(site, TABLE_REGION_BITS);

    for (__u32 probe = 0; probe < MAX_ROW_PROBES; probe++) {
        __u32 row = (home + probe) % TABLE_REGION_COUNT;

        if (row_is_for(&rows[row], site, body)) {
            INCREMENT(rows[row].calls);
            return row;
        }
    }
    INCREMENT(table->regions_without_row);
    return REGION_NO_ROW;
}

static __u64 new_id(struct slot *slot, __u64 base, __u32 row)
{
    return base | (union region_id){.serial = slot->regions_opened++, .row = row}.word;
}

static void set_innermost(struct table_thread *thread, struct innermost_region region)
{
    thread->parallel_id = region.id;
    thread->region_address = region.address;
    thread->team_size = region.team_size;
}

static struct innermost_region *saved_at(struct table_header *table, struct slot *slot, __u32 depth)
{
    return LIKELY(depth == 0) ? &slot->outermost : &outer_regions[slot_index(table, slot)][depth];
}

__u64 region_open(struct table_header *table, struct slot *slot, __u64 site, __u32 team_size)
{
    struct table_thread *thread = &slot->thread;
    union table_status status = thread->status;
    union region_id base = {.nonzero = 1, .opener = slot_index(table, slot)};
    __u32 row = site ? region_count(table, site, 0) : REGION_NO_ROW;
    __u64 id = new_id(slot, base.word, row);

    if (opener_tids[base.opener] != thread->tid)
        opener_tids[base.opener] = thread->tid;
    if (row != REGION_NO_ROW && row_sites[row] != site)
        row_sites[row] = site;
    if (status.open_count == 0)
        slot->id_base = base.word;
    if (status.open_count < TABLE_MAX_OPEN)
        thread->open[status.open_count] = id;
    if (status.open_count < MAX_NESTING) {
        *saved_at(table, slot, status.open_count) = (struct innermost_region){
            thread->parallel_id, thread->region_address, thread->team_size};
        set_innermost(thread, (struct innermost_region){id, site, team_size});
    }
    if (status.role == TABLE_ROLE_PLAIN)
        status.role = TABLE_ROLE_PRIMARY;
    status.state = TABLE_STATE_WORK;
    status.awaits_lock = false;
    status.open_count++;
    slot_publish(slot, status);
    return id;
}

__u64 region_reopen(struct table_header *table, struct slot *slot, __u64 site, __u32 team_size)
{
    union table_status status = {.role = TABLE_ROLE_PRIMARY, .state = TABLE_STATE_WORK};
    struct table_region *rows = table_at(table, TABLE_REGIONS_OFFSET);
    __u32 row = table_hash(site, TABLE_REGION_BITS);

    if (UNLIKELY(slot->thread.status.word != status.word || !slot->id_base || !site))
        return 0;
    /* A fork child inherits row_sites[], but not the rows. */
    if (UNLIKELY(row_sites[row] != site || LOAD(rows[row].site) != site || LOAD(rows[row].body)))
        return 0;
    INCREMENT(rows[row].calls);

    __u64 id = new_id(slot, slot->id_base, row);
    slot->thread.open[0] = id;
    set_innermost(&slot->thread, (struct innermost_region){id, site, team_size});
    status.open_count = 1;
    slot_publish(slot, status);
    return id;
}

void region_close(struct table_header *table, struct slot *slot)
{
    union table_status status = slot->thread.status;

    /* A fork child can leave a region that its parent opened. */
    if (UNLIKELY(status.open_count == 0))
        return;
    status.open_count--;
    status.state = TABLE_STATE_WORK;
    slot_publish(slot, status);
    if (LIKELY(status.open_count < MAX_NESTING))
        set_innermost(&slot->thread, *saved_at(table, slot, status.open_count));
}

void region_join(struct table_header *table, struct slot *slot, __u64 id, __u32 thread_num,
                 __u32 team_size)
{
    struct table_thread *thread = &slot->thread;
    union region_id parts = {.word = id};

    if (LIKELY(id) && parts.opener == slot_index(table, slot)) {
        if (LIKELY(id == thread->parallel_id))
            thread->team_size = team_size;
        return;
    }
    slot->id_base = 0;
    thread->opener_tid = LIKELY(id) ? opener_tids[parts.opener] : 0;
    thread->region_address = LIKELY(id) ? row_sites[parts.row] : 0;
    thread->joined_id = thread->parallel_id = id;
    thread->thread_num = thread_num;
    thread->team_size = team_size;
    slot_set_state(slot, TABLE_STATE_WORK);
}
