#include "collect/locks.h"

#include "base/intern.h"
#include "profile/locks.h"

struct lock_key {
    uint64_t address;
    uint64_t kind;
};

struct lock_tracker {
    struct code_points *points;
    const struct image *image;
    uint32_t process;
    struct intern_table *keys;
    GArray *ids; /* by their key's id */
};

struct lock_tracker *lock_tracker_new(struct code_points *points, const struct image *image,
                                      uint32_t process)
{
    struct lock_tracker *tracker = g_new0(struct lock_tracker, 1);

    *tracker =
        (struct lock_tracker){points, image, process, intern_table_new(sizeof(struct lock_key)),
                              g_array_new(FALSE, TRUE, sizeof(uint32_t))};
    return tracker;
}

void lock_tracker_free(struct lock_tracker *tracker)
{
    if (!tracker)
        return;
    intern_table_free(tracker->keys);
    g_array_unref(tracker->ids);
    g_free(tracker);
}

static uint32_t identify(void *data, const struct thread_view *waiter)
{
    struct lock_tracker *tracker = data;
    struct profile *profile = code_points_profile(tracker->points);
    uint32_t key =
        intern(tracker->keys, &(struct lock_key){waiter->awaited.address, waiter->awaited.kind});

    g_array_set_size(tracker->ids, intern_count(tracker->keys));

    uint32_t *id = &g_array_index(tracker->ids, uint32_t, key);
    if (!*id) {
        enum lock_kind kind = waiter->awaited.kind - TABLE_LOCK_CRITICAL + LOCK_CRITICAL;

        *id = profile_add_lock(profile,
                               &(struct lock){
                                   .address = waiter->awaited.address,
                                   .process = tracker->process,
                                   .name = profile_intern_string(profile, lock_kind_name(kind)),
                                   .kind = kind,
                               });
    }
    return *id;
}

static uint32_t locate(void *data, const struct thread_view *holder, const struct table_lock *lock)
{
    struct lock_tracker *tracker = data;
    struct code_location site =
        stacks_locate(tracker->image, lock->site, false, holder->observed_ns);

    return site.module
               ? code_points_append(tracker->points, 0, code_point_at(tracker->points, site))
               : 0;
}

struct lock_namer lock_tracker_namer(struct lock_tracker *tracker)
{
    return (struct lock_namer){identify, locate, tracker};
}
