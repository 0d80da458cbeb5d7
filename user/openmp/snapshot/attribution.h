/* What the files of this folder share. */
#pragma once

#include "openmp/snapshot/excess_work.h"
#include "openmp/snapshot/view_index.h"

/* One instance of a region. */
struct team {
    struct thread_view *opener; /* NULL if it is not in the snapshot */
    /* NULL if the opener does not show the fork: it was sampled a moment apart, or is cut short. */
    struct opened_region *fork;
    uint32_t level;
    uint32_t region;
    uint32_t path; /* the stack that opened it */
    bool has_path;
    bool is_renamed; /* its region is not the one that its stacks show */
    uint32_t members;
    uint32_t members_elsewhere; /* whose samples are from another moment */
    uint32_t busy_members;      /* also of the teams in it; counted only out of step */
    bool is_stalled;            /* one of those is preempted */
    uint32_t size;
    uint32_t busy_construct;                  /* of a member that has not reached a barrier, or 0 */
    uint32_t taskloop;                        /* that a member has started, or 0 */
    struct construct_choice *last_constructs; /* those that end at its join, or NULL */
};

static inline struct team *team_parent(const struct team *team)
{
    if (!team->opener || !team->fork)
        return NULL;
    return team->level > 0 ? &team->opener->opened[team->level - 1] : team->opener->joined;
}

struct attribution {
    struct profile *profile;
    struct lock_namer locks;
    uint64_t period_ns;
    GHashTable *last_path_of_region;
    GHashTable *last_region_of_site;
    GHashTable *last_constructs_of_region;
    GHashTable *last_holder_of_lock;
    struct caller_names *caller_names; /* NULL until Python has opened a region */
    uint32_t last_primary;             /* a serial */
    uint32_t recursion_marker;         /* a frame, or 0 until it is needed */

    /* If a tick's samples are up to a period apart, they can show different regions. */
    bool is_out_of_step;
    bool helper_is_busy;
    GHashTable *last_size_of_region;
    struct excess_work *excess;        /* NULL until it is needed */
    struct culprit_sample last_serial; /* of a primary thread. Its stack is 0 if there is none */

    /* The current snapshot. */
    uint64_t tick;
    struct thread_view *views;
    size_t count;
    struct team *teams;
    size_t team_count;
    size_t team_capacity;
    struct view_index index;
    struct shape unforked; /* see defer_unnamed_fork() */
    struct waits *waits;   /* NULL until it is needed */
    struct total *charges; /* for the profile, once the snapshot is done */
    size_t charge_count;
    size_t charge_capacity;
};

/* teams.c: sets each view's teams and primary. */
void form_teams(struct attribution *attribution);

/* openers.c */
struct thread_view *likely_opener(struct attribution *attribution,
                                  const struct thread_view *worker);
struct team *team_of_opener(const struct thread_view *worker, struct thread_view *opener);
/* The outermost opener above the thread, or the thread itself. */
struct thread_view *find_primary(struct attribution *attribution, struct thread_view *view);
/* Where the opener's slot lists the worker's region: -1 if it has ended, or cannot be told. */
int open_position(const struct thread_view *worker, const struct thread_view *opener);
bool is_in_region(const struct thread_view *worker);
bool can_join(const struct thread_view *worker, const struct team *team);

/* workers.c: sets each worker's `joined`, and counts the teams' members. */
void place_workers(struct attribution *attribution);
void count_arriving_worker(struct attribution *attribution, const struct thread_view *worker);

/* region_balances.c: for samples that are out of step. A region of 0 is the time outside all. */
bool keeps_balances(const struct attribution *attribution, const struct thread_view *worker,
                    const struct thread_view *opener);
void balance_owe(struct thread_view *worker, const struct thread_view *opener);
/* Where a waiting worker is likeliest to be, or NULL. */
const struct region_balance *balance_most_owed(const struct thread_view *worker,
                                               const struct thread_view *opener);
/* The region of a busy worker whose body has left its stack, or 0. */
uint32_t balance_region_of_code(const struct profile *profile, const struct thread_view *worker,
                                const struct thread_view *opener);
void balance_pay(struct thread_view *worker, struct thread_view *opener, uint32_t region);

/* fork_names.c: for forks whose call does not say which body they run. */
void defer_unnamed_fork(struct attribution *attribution);
void name_region(struct attribution *attribution, struct team *team);

/* caller_names.c: call these once the teams, and then the constructs, are known. */
void name_regions_by_callers(struct attribution *attribution);
void name_constructs_by_callers(struct attribution *attribution);
void caller_names_free(struct caller_names *names);

/* stitch.c */
uint32_t team_path(struct attribution *attribution, struct team *team);
uint32_t stitched_stack(struct attribution *attribution, const struct thread_view *view);

/* states.c */
enum state thread_state(const struct thread_view *view);

/* constructs.c: sets the construct of each member of a team. */
void find_constructs(struct attribution *attribution);

/* holders.c: sets awaited, lock and holder for those in STATE_LOCK. */
void find_lock_holders(struct attribution *attribution);
/* Whether the thread has the waiter's lock. *held is where it took it, if that is known. */
bool holds_lock(const struct thread_view *thread, const struct thread_view *waiter,
                const struct table_lock **held);
bool slot_shows_lock_wait(const struct table_thread *slot);

/* blame.c */
void charge_blame(struct attribution *attribution);
void waits_free(struct waits *waits);

static inline struct thread_view *view_with_serial(struct attribution *attribution, uint32_t serial)
{
    return view_index_find(&attribution->index, BY_SERIAL, serial);
}

static inline uint32_t intern_context(const struct attribution *attribution,
                                      const struct context *context, struct context_cache *cache)
{
    if (memcmp(context, &cache->context, sizeof(*context)) != 0)
        *cache =
            (struct context_cache){*context, profile_intern_context(attribution->profile, context)};
    return cache->id;
}

static inline void add_charge(struct attribution *attribution, uint32_t thread, uint32_t context,
                              uint64_t amount)
{
    if (attribution->charge_count == attribution->charge_capacity) {
        attribution->charge_capacity = 2 * attribution->charge_capacity + 2;
        attribution->charges =
            g_renew(struct total, attribution->charges, attribution->charge_capacity);
    }
    attribution->charges[attribution->charge_count++] = (struct total){thread, context, amount};
}

static inline void charge(struct attribution *attribution, const struct thread_view *view,
                          const struct context *context, uint64_t amount)
{
    add_charge(attribution, view->thread, profile_intern_context(attribution->profile, context),
               amount);
}

static inline bool is_of_another_pool(const struct thread_view *view)
{
    return view->shape->pool && !view->memory->is_helper && !thread_is_openmp(view->memory);
}

/* The slot, if OMPT has described the thread in it. */
static inline const struct table_thread *ompt_slot(const struct thread_view *view)
{
    return view && view->slot && view->slot->status.state != TABLE_STATE_NONE ? view->slot : NULL;
}
