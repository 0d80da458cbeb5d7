/*
 * The callbacks only store: they make no OMPT inquiry or system call, and never allocate or wait.
 *
 * A task's ompt_data_t holds the state that its thread had when it last left that task, or 0
 * for work. That is how a thread gets back to its barrier after running a task inside it.
 *
 * A region makes seven calls that do something, nearly all while the whole team waits for them. So
 * its usual path is marked, and kept free of further calls.
 */
#include "ompt-shim/tool.h"

#include <dlfcn.h>

#include "ompt-shim/exports.h"
#include "ompt-shim/region.h"

/* Regions that the runtime opens for itself. No real id has these values, as no row fits them. */
#define HELPERS_REGION (~0ULL)
#define TEAM_REGION (~1ULL) /* around each team's share of a teams construct */

struct code_range {
    __u64 start;
    __u64 size;
};

static struct code_range runtime_code;
static struct code_range test_lock_code;
static struct code_range test_nest_lock_code;

static bool contains(struct code_range range, const void *address)
{
    return (__u64)address - range.start < range.size;
}

bool tool_is_runtime_code(const void *address)
{
    return contains(runtime_code, address);
}

static void announce(struct slot *slot, enum table_role role, enum table_state state)
{
    union table_status status = slot->thread.status;

    status.role = role;
    status.state = state;
    slot_publish(slot, status);
}

static void on_thread_begin(ompt_thread_t type, ompt_data_t *thread)
{
    struct table_header *table = published_table();
    struct slot *slot = slot_claim_own();

    if (!slot && table)
        INCREMENT(table->threads_without_slot);
    else if (slot && type == ompt_thread_worker)
        announce(slot, TABLE_ROLE_WORKER, TABLE_STATE_IDLE);
    else if (slot && type == ompt_thread_initial)
        announce(slot, TABLE_ROLE_PRIMARY, TABLE_STATE_WORK);
}

static void on_thread_end(ompt_data_t *thread)
{
    struct slot *slot = slot_own();

    if (slot)
        slot_vacate(slot);
}

/* A nested region that is a tail call also returns into the runtime, but not on a new thread. */
static bool leads_helpers(const struct slot *slot, const void *site)
{
    return tool_is_runtime_code(site) && !slot->thread.parallel_id &&
           slot->thread.tid != published.pid;
}

/* A tail call's own site tells nothing, so it is counted by that of the region around it. */
static __u64 open_region(struct slot *slot, const void *site, unsigned requested_size)
{
    struct table_header *table = published_table();

    if (tool_is_runtime_code(site) && slot->thread.region_address)
        region_count(table, slot->thread.region_address, TABLE_TAIL_CALLED_FORK);
    return region_open(table, slot, (__u64)site, requested_size);
}

OUT_OF_LINE static void begin_any_region(ompt_data_t *parallel, const void *site,
                                         unsigned requested_size)
{
    /* libomp 14 announces neither a fork child's first thread nor the helpers' leader. */
    struct slot *slot = slot_claim_own();

    parallel->value = 0;
    if (!slot)
        return;
    if (slot->starts_team && !site)
        parallel->value = TEAM_REGION;
    else if (leads_helpers(slot, site))
        parallel->value = HELPERS_REGION;
    else
        parallel->value = open_region(slot, site, requested_size);
    slot->runs_team |= parallel->value == TEAM_REGION;
    slot->starts_team = false;
}

INLINES_CALLS static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame,
                                            ompt_data_t *parallel, unsigned requested_size,
                                            int flags, const void *site)
{
    struct table_header *table = published_table();
    struct slot *slot = slot_own_in(table);
    __u64 id = 0;

    if (LIKELY(slot && !tool_is_runtime_code(site)))
        id = region_reopen(table, slot, (__u64)site, requested_size);
    if (LIKELY(id))
        parallel->value = id;
    else
        begin_any_region(parallel, site, requested_size);
}

/* Reads `parallel` only if it must, as the workers have had its cache line since the fork. */
static void on_parallel_end(ompt_data_t *parallel, ompt_data_t *task, int flags, const void *site)
{
    struct table_header *table = published_table();
    struct slot *slot = slot_own_in(table);

    if (UNLIKELY(!slot))
        return;
    if (UNLIKELY(slot->runs_team && parallel && parallel->value == TEAM_REGION))
        slot->runs_team = false;
    else
        region_close(table, slot);
}

/* Whether this is a region's opener, and it got the team that it asked for. */
static bool is_known_to_opener(const struct slot *slot, unsigned team_size, unsigned thread_num,
                               int flags)
{
    return thread_num == 0 && LIKELY(flags == ompt_task_implicit &&
                                     team_size == slot->thread.team_size && !slot->starts_team);
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                             ompt_data_t *task, unsigned team_size, unsigned thread_num, int flags)
{
    if (endpoint != ompt_scope_begin)
        return;

    struct table_header *table = published_table();
    struct slot *slot = slot_own_in(table);
    if (UNLIKELY(!slot) || is_known_to_opener(slot, team_size, thread_num, flags))
        return;

    __u64 id = LIKELY(parallel) ? parallel->value : 0;
    if (UNLIKELY(id == TEAM_REGION))
        return;
    slot->starts_team = id && (flags & ompt_task_initial);
    if (UNLIKELY(id == HELPERS_REGION))
        announce(slot, TABLE_ROLE_HELPER, TABLE_STATE_IDLE);
    else if (LIKELY(id) || slot->thread.status.role == TABLE_ROLE_WORKER)
        region_join(table, slot, id, thread_num, team_size);
}

/* The kinds of barrier differ between versions of libomp; the other kinds do not. */
static void begin_wait(struct slot *slot, ompt_sync_region_t kind)
{
    union table_status status = slot->thread.status;

    if (UNLIKELY(kind == ompt_sync_region_taskwait || kind == ompt_sync_region_taskgroup))
        slot_set_state(slot, TABLE_STATE_TASKWAIT);
    else if (UNLIKELY(status.role == TABLE_ROLE_HELPER) && status.open_count == 0)
        slot_set_state(slot, TABLE_STATE_IDLE);
    else
        slot_set_state(slot, TABLE_STATE_BARRIER);
}

/* A worker's join ends only at the next fork, so that says nothing about when its region ended. */
static void end_wait(struct slot *slot, bool is_join)
{
    union table_status status = slot->thread.status;

    if (!is_join || status.open_count > 0 || status.role == TABLE_ROLE_PRIMARY)
        slot_set_state(slot, TABLE_STATE_WORK);
}

static void on_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                    ompt_data_t *task, const void *site)
{
    /* The end of nearly every worker's join is known without a look at the slot. */
    if (endpoint != ompt_scope_begin && !parallel && !site)
        return;

    struct slot *slot = slot_own();
    if (UNLIKELY(!slot))
        return;
    if (endpoint == ompt_scope_begin)
        begin_wait(slot, kind);
    else
        end_wait(slot, !parallel);
}

/* A task's state is saved as it is left: a taskgroup's wait is given only a copy of its data. */
static void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
    struct slot *slot = slot_own();

    if (!slot || !next)
        return;
    if (prior)
        prior->value = slot->thread.status.state;
    slot_set_state(slot, next->value ? next->value : TABLE_STATE_WORK);
}

static struct table_lock describe_lock(ompt_mutex_t kind, ompt_wait_id_t id, const void *site)
{
    static const __u8 kinds[] = {
        [ompt_mutex_lock] = TABLE_LOCK_OMP,
        [ompt_mutex_test_lock] = TABLE_LOCK_OMP,
        [ompt_mutex_nest_lock] = TABLE_LOCK_OMP_NEST,
        [ompt_mutex_test_nest_lock] = TABLE_LOCK_OMP_NEST,
        [ompt_mutex_critical] = TABLE_LOCK_CRITICAL,
        [ompt_mutex_atomic] = TABLE_LOCK_ATOMIC,
        [ompt_mutex_ordered] = TABLE_LOCK_ORDERED,
    };

    return (struct table_lock){
        .address = id,
        .site = (__u64)site,
        .kind = kind < sizeof(kinds) ? kinds[kind] : TABLE_LOCK_OMP,
    };
}

/*
 * libomp 14 reports a test as it does a request, and nothing more if the test fails. Only the
 * function that the report comes from tells them apart.
 */
static bool is_test(ompt_mutex_t kind, const void *reporter)
{
    return kind == ompt_mutex_test_lock || kind == ompt_mutex_test_nest_lock ||
           contains(test_lock_code, reporter) || contains(test_nest_lock_code, reporter);
}

INLINES_CALLS static void on_mutex_acquire(ompt_mutex_t kind, unsigned hint,
                                           unsigned implementation, ompt_wait_id_t id,
                                           const void *site)
{
    struct slot *slot = slot_own();

    if (!slot)
        slot = slot_claim_own();
    if (slot && !is_test(kind, __builtin_return_address(0)))
        tool_lock_requested(slot, describe_lock(kind, id, site));
}

INLINES_CALLS static void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t id, const void *site)
{
    struct slot *slot = slot_own();

    if (slot)
        tool_lock_acquired(slot, describe_lock(kind, id, site));
}

static void on_nest_lock(ompt_scope_endpoint_t endpoint, ompt_wait_id_t id, const void *site)
{
    struct slot *slot = slot_own();

    if (slot && endpoint == ompt_scope_begin)
        tool_lock_reacquired(slot, describe_lock(ompt_mutex_nest_lock, id, site));
}

INLINES_CALLS static void on_mutex_released(ompt_mutex_t kind, ompt_wait_id_t id, const void *site)
{
    struct slot *slot = slot_own();

    if (slot)
        tool_lock_released(slot, describe_lock(kind, id, site));
}

static void on_lock_init(ompt_mutex_t kind, unsigned hint, unsigned implementation,
                         ompt_wait_id_t id, const void *site)
{
    tool_lock_created(describe_lock(kind, id, site));
}

static void on_lock_destroy(ompt_mutex_t kind, ompt_wait_id_t id, const void *site)
{
    tool_lock_destroyed(describe_lock(kind, id, site));
}

static struct code_range find_function(const struct link_map *file, const char *name)
{
    struct definition function = export_of(file, name, false);

    return (struct code_range){(__u64)function.address, function.size};
}

static void find_runtime_code(const void *address)
{
    struct link_map *file = NULL;
    Dl_info info;

    /* A runtime that is linked into the program has no name, and no bounds of its own. */
    if (!dladdr1(address, &info, (void **)&file, RTLD_DL_LINKMAP) || !file->l_name[0])
        return;
    runtime_code = (struct code_range){file->l_addr, (__u64)file->l_ld - file->l_addr};
    test_lock_code = find_function(file, "__kmpc_test_lock");
    test_nest_lock_code = find_function(file, "__kmpc_test_nest_lock");
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *tool)
{
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");

    if (!set)
        return false;
    find_runtime_code(lookup);
    set(ompt_callback_thread_begin, (ompt_callback_t)on_thread_begin);
    set(ompt_callback_thread_end, (ompt_callback_t)on_thread_end);
    set(ompt_callback_parallel_begin, (ompt_callback_t)on_parallel_begin);
    set(ompt_callback_parallel_end, (ompt_callback_t)on_parallel_end);
    set(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task);
    set(ompt_callback_sync_region_wait, (ompt_callback_t)on_wait);
    set(ompt_callback_task_schedule, (ompt_callback_t)on_task_schedule);
    set(ompt_callback_mutex_acquire, (ompt_callback_t)on_mutex_acquire);
    set(ompt_callback_mutex_acquired, (ompt_callback_t)on_mutex_acquired);
    set(ompt_callback_nest_lock, (ompt_callback_t)on_nest_lock);
    set(ompt_callback_mutex_released, (ompt_callback_t)on_mutex_released);
    set(ompt_callback_lock_init, (ompt_callback_t)on_lock_init);
    set(ompt_callback_lock_destroy, (ompt_callback_t)on_lock_destroy);
    publish_feature(TABLE_HAS_OMPT);
    return true;
}

/* After a hard pause the program goes on without the tool, and no state may outlive it. */
static void finalize(ompt_data_t *tool)
{
    struct table_header *table = published_table();

    for (__u32 i = 0; table && i < TABLE_SLOT_COUNT; i++)
        STORE(slot_at(table, i)->thread.status.state, TABLE_STATE_NONE);
}

ompt_start_tool_result_t *tool_start(void)
{
    static ompt_start_tool_result_t tool = {.initialize = initialize, .finalize = finalize};

    /* ThreadSanitizer relies on Archer, the tool that libomp loads if it finds no other. */
    if (dlsym(RTLD_DEFAULT, "__tsan_init"))
        return NULL;
    dlerror();
    return published_table() ? &tool : NULL;
}
