#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "ompt-shim/region.h"

static struct table_header *table;

static int make_table(void **state)
{
    (void)state;
    table = aligned_alloc(SHIM_PAGE_SIZE, TABLE_SIZE);
    memset(table, 0, TABLE_SIZE);
    return 0;
}

static int free_table(void **state)
{
    (void)state;
    free(table);
    return 0;
}

static struct table_lock lock_at(__u64 address)
{
    return (struct table_lock){.address = address, .site = address + 1, .kind = TABLE_LOCK_OMP};
}

/* The next thread pointer whose search starts at the same slot. */
static __u64 next_colliding(__u64 pointer)
{
    __u32 home = table_slot_index(pointer, 0);

    do
        pointer += 64;
    while (table_slot_index(pointer, 0) != home);
    return pointer;
}

static void a_thousand_threads_with_default_stacks_get_slots(void **state)
{
    (void)state;
    for (__u32 i = 1; i <= 1000; i++)
        assert_non_null(slot_claim(table, 0x7f00000006c0 + i * 0x801000ULL, i));
    for (__u32 i = 1; i <= 1000; i++)
        assert_int_equal(slot_find(table, 0x7f00000006c0 + i * 0x801000ULL)->thread.tid, i);
}

static void probing_is_bounded_and_passes_vacated_slots(void **state)
{
    __u64 pointers[TABLE_MAX_PROBES + 1] = {0x10000};

    (void)state;
    for (__u32 i = 0; i < TABLE_MAX_PROBES; i++) {
        assert_non_null(slot_claim(table, pointers[i], i + 1));
        pointers[i + 1] = next_colliding(pointers[i]);
    }
    assert_null(slot_claim(table, pointers[TABLE_MAX_PROBES], 99));

    struct slot *first = slot_find(table, pointers[0]);
    slot_vacate(first);
    assert_int_equal(slot_claim(table, pointers[5], 6)->thread.thread_pointer, pointers[5]);
    assert_ptr_equal(slot_claim(table, pointers[TABLE_MAX_PROBES], 99), first);
}

static void a_reused_thread_pointer_inherits_nothing_and_repeats_no_id(void **state)
{
    struct slot *slot = slot_claim(table, 0x10000, 7);
    __u64 old_id = region_open(table, slot, 0x400100, 2);

    (void)state;
    slot_hold(slot, lock_at(0x500));
    assert_ptr_equal(slot_claim(table, 0x10000, 8), slot);
    assert_int_equal(slot->thread.status.word, 0);
    assert_int_equal(slot->thread.parallel_id, 0);
    assert_int_not_equal(region_open(table, slot, 0x400100, 2), old_id);
}

static void locks_released_out_of_order_keep_their_entries(void **state)
{
    struct slot *slot = slot_claim(table, 0x10000, 7);

    (void)state;
    for (__u32 i = 0; i <= TABLE_MAX_HELD; i++)
        slot_hold(slot, lock_at(0x100 + i));
    assert_int_equal(slot->thread.status.held_count, TABLE_MAX_HELD);
    slot_release(slot, 0x101);
    assert_int_equal(slot->thread.held[1].address, 0);
    assert_int_equal(slot->thread.held[2].address, 0x102);
    slot_hold(slot, lock_at(0x200));
    assert_int_equal(slot->thread.held[1].site, 0x201);

    static const __u64 order[] = {0x100, 0x104, 0x102, 0x200, 0x103};
    for (size_t i = 0; i < sizeof(order) / sizeof(*order); i++)
        slot_release(slot, order[i]);
    assert_int_equal(slot->thread.status.held_count, 0);
}

static void a_worker_learns_its_region_from_the_id(void **state)
{
    struct slot *opener = slot_claim(table, 0x10000, 7);
    struct slot *worker = slot_claim(table, 0x20000, 8);
    __u64 id = region_open(table, opener, 0x400100, 64);

    (void)state;
    region_join(table, opener, id, 0, 4);
    region_join(table, worker, id, 3, 4);
    assert_int_equal(opener->thread.team_size, 4);
    assert_int_equal(opener->thread.joined_id, 0);
    assert_int_equal(worker->thread.opener_tid, 7);
    assert_int_equal(worker->thread.region_address, 0x400100);
    assert_int_equal(worker->thread.joined_id, opener->thread.open[0]);
}

static struct table_region *row_of(__u64 site)
{
    struct table_region *rows = table_at(table, TABLE_REGIONS_OFFSET);

    return &rows[table_hash(site, TABLE_REGION_BITS)];
}

static void reopening_a_region_is_the_same_as_opening_it(void **state)
{
    struct slot *slot = slot_claim(table, 0x10000, 7);

    (void)state;
    region_open(table, slot, 0x400100, 2);
    region_close(table, slot);

    struct slot before = *slot;
    __u64 id = region_open(table, slot, 0x400100, 3);
    struct slot opened = *slot;
    *slot = before;
    assert_int_equal(region_reopen(table, slot, 0x400100, 3), id);
    assert_memory_equal(&slot->thread, &opened.thread, sizeof(slot->thread));
    assert_int_equal(row_of(0x400100)->calls, 3);
    region_close(table, slot);
    assert_int_equal(slot->thread.status.word, before.thread.status.word);
    assert_int_equal(slot->thread.parallel_id, 0);
}

static void only_a_known_site_reopens_and_only_outside_regions(void **state)
{
    struct slot *slot = slot_claim(table, 0x10000, 7);

    (void)state;
    region_open(table, slot, 0x400100, 2);
    assert_int_equal(region_reopen(table, slot, 0x400100, 2), 0);
    region_close(table, slot);
    assert_int_equal(region_reopen(table, slot, 0x400200, 2), 0);
    assert_int_equal(region_reopen(table, slot, 0, 2), 0);
    assert_int_equal(row_of(0x400100)->calls, 1);
    *row_of(0x400100) = (struct table_region){0}; /* as in a fork child */
    assert_int_equal(region_reopen(table, slot, 0x400100, 2), 0);
    assert_int_equal(slot->thread.status.open_count, 0);
}

static void a_thread_that_has_joined_a_region_or_is_new_does_not_reopen(void **state)
{
    struct slot *slot = slot_claim(table, 0x10000, 7);
    struct slot *other = slot_claim(table, 0x20000, 8);

    (void)state;
    region_open(table, slot, 0x400100, 2);
    region_close(table, slot);
    region_join(table, slot, region_open(table, other, 0x400100, 2), 1, 2);
    assert_int_equal(region_reopen(table, slot, 0x400100, 2), 0);

    region_close(table, other);
    union table_status outside = other->thread.status;
    slot_publish(slot_claim(table, 0x20000, 9), outside);
    assert_int_equal(region_reopen(table, other, 0x400100, 2), 0);
}

static void every_region_entry_is_counted_or_reported_as_lost(void **state)
{
    struct table_region *rows = table_at(table, TABLE_REGIONS_OFFSET);
    __u64 counted = 0;

    (void)state;
    for (__u64 i = 0; i < 4 * TABLE_REGION_COUNT; i++)
        region_count(table, 0x400000 + i / 2 * 37, 0);
    for (__u32 i = 0; i < TABLE_REGION_COUNT; i++) {
        assert_true(rows[i].calls == 2 || !rows[i].site);
        counted += rows[i].calls;
    }
    assert_true(table->regions_without_row > 0);
    assert_int_equal(counted + table->regions_without_row, 4 * TABLE_REGION_COUNT);
}

#define TABLE_TEST(test) cmocka_unit_test_setup_teardown(test, make_table, free_table)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TABLE_TEST(a_thousand_threads_with_default_stacks_get_slots),
        TABLE_TEST(probing_is_bounded_and_passes_vacated_slots),
        TABLE_TEST(a_reused_thread_pointer_inherits_nothing_and_repeats_no_id),
        TABLE_TEST(locks_released_out_of_order_keep_their_entries),
        TABLE_TEST(a_worker_learns_its_region_from_the_id),
        TABLE_TEST(reopening_a_region_is_the_same_as_opening_it),
        TABLE_TEST(only_a_known_site_reopens_and_only_outside_regions),
        TABLE_TEST(a_thread_that_has_joined_a_region_or_is_new_does_not_reopen),
        TABLE_TEST(every_region_entry_is_counted_or_reported_as_lost),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
