/*
 * A target that writes anything into its slots. The input is their bytes, tick after tick. They go
 * through the table's reader and attribution, and time and blame must still add up.
 */
#include <string.h>

#include "target/tables/shim_table.h"
#include "tests/unit/support/snapshots.h"

#define THREADS 4
#define TICK_BYTES (THREADS * sizeof(struct table_thread))
#define LOOP "{parallel}solve a.c:20"
#define INNER "{parallel}inner a.c:40"

static char table_bytes[TABLE_SIZE];

static struct shape *choose_shape(struct scene *scene, uint8_t choice)
{
    switch (choice % 8) {
    case 0:
        return scene_primary(scene, "main;" LOOP);
    case 1:
        return waiting(scene_primary(scene, "main;" LOOP), STATE_BARRIER);
    case 2:
        return scene_primary(scene, "[truncated];deep");
    case 3:
        return scene_worker(scene, WORKER_IN_REGION, LOOP);
    case 4:
        return scene_worker(scene, WORKER_IN_REGION, LOOP ";nest;" INNER);
    case 5:
        return waiting(scene_worker(scene, WORKER_IN_REGION, INNER), STATE_LOCK);
    case 6:
        return scene_worker(scene, WORKER_JOINING, "?");
    default:
        return scene_primary(scene, "main");
    }
}

/* The two fields by which a slot is found are put right, and their bytes choose the stack. */
static void set_thread(struct scene *scene, size_t thread, const uint8_t *bytes,
                       struct table_thread *found)
{
    const struct shim_table table = {.bytes = table_bytes, .size = sizeof(table_bytes)};
    uint64_t thread_pointer = (thread + 1) << 20;
    size_t index = table_slot_index(thread_pointer, 0);
    struct table_thread slot;

    memcpy(&slot, bytes, sizeof(slot));
    struct thread_view *view = scene_set(scene, thread, choose_shape(scene, slot.thread_pointer));
    slot.thread_pointer = thread_pointer;
    slot.tid = thread + 1 + (slot.tid == 1);
    memcpy(table_bytes + TABLE_SLOTS_OFFSET + index * TABLE_SLOT_SIZE, &slot, sizeof(slot));
    if (shim_table_find_slot(&table, thread_pointer, thread + 1, found))
        view->slot = found;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct scene *scene = scene_new(THREADS);
    uint64_t period_ns = recording_period_ns(&scene->profile->recording);
    struct table_thread slots[THREADS];
    uint64_t waiting_ns = 0;

    for (; size >= TICK_BYTES; size -= TICK_BYTES) {
        for (size_t thread = 0; thread < THREADS; thread++, data += sizeof(*slots))
            set_thread(scene, thread, data, &slots[thread]);
        scene_attribute(scene);
        for (size_t thread = 0; thread < THREADS; thread++)
            waiting_ns += state_is_wait(scene->views[thread].state) ? period_ns : 0;
    }
    g_assert_cmpuint(scene_total(scene, MEASURE_TIME, NULL), ==, scene->tick * THREADS * period_ns);
    g_assert_cmpuint(scene_total(scene, MEASURE_BLAME, NULL), ==, waiting_ns);
    scene_free(scene);
    return 0;
}
