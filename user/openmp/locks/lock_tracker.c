/*
 * A lock is told from the others by the best that is known: its record, with the wrappers; else its
 * address; else the static object that the waiting call was given; else the place of that call.
 */
#include "openmp/locks/lock_tracker.h"

#include "base/intern.h"
#include "openmp/locks/libc_holders.h"
#include "openmp/locks/lock_counts.h"
#include "openmp/locks/lock_scopes.h"
#include "openmp/stack/classify.h"
#include "profile/place.h"
#include "sampler/sample.h"

/* libomp gives a few calls a wrong address, but one of these many will show a section's name. */
#define MAX_NAMING_ATTEMPTS 16

enum key_type {
    BY_ADDRESS = 1,
    BY_STACK,
    BY_OBJECT,
    BY_NAME,
};

struct lock_key {
    uint64_t value;
    const struct module *module;
    uint32_t type;
    uint32_t kind;
};

struct known_lock {
    uint32_t id;
    uint8_t naming_attempts; /* left */
    bool has_identity;       /* its row is that of one address or record */
};

struct known_record {
    uint32_t id;
    bool is_runtimes;
};

/* What a holder's code is searched for. One waiter has every thread searched. */
struct sought_lock {
    uint32_t lock;
    uint32_t waiter; /* a thread */
    uint64_t observed_ns;
    enum lock_kind kind;
    struct lock_call object;
    uint32_t serial; /* changes with the kind or the object */
};

struct lock_tracker {
    struct code_points *points;
    struct profile *profile;
    const struct image *image;
    uint32_t process;
    struct lock_scopes *scopes; /* NULL until it is needed, as in most short processes */
    struct intern_table *keys;  /* likewise */
    GArray *known;              /* struct known_lock, by its key's id */
    GArray *records;            /* struct known_record, by number */
    struct sought_lock sought;
    uint32_t gil; /* its id, or 0 */
    struct table_record *records_at_attach;
    uint32_t count_at_attach;
    uint64_t lost_calls; /* those before the attach, and those that have been reported */
};

struct lock_tracker *lock_tracker_new(struct code_points *points, const struct image *image,
                                      uint32_t process)
{
    struct lock_tracker *tracker = g_new(struct lock_tracker, 1);
    uint32_t count = image->was_attached ? lock_records_count(image->table) : 0;

    *tracker = (struct lock_tracker){
        .points = points,
        .profile = code_points_profile(points),
        .image = image,
        .process = process,
        .known = g_array_new(FALSE, TRUE, sizeof(struct known_lock)),
        .records = g_array_new(FALSE, TRUE, sizeof(struct known_record)),
        .records_at_attach =
            g_aligned_alloc0(count + 1, sizeof(struct table_record), _Alignof(struct table_record)),
        .count_at_attach = count,
        .lost_calls = count ? lock_records_lost_calls(image->table) : 0,
    };
    for (uint32_t number = 1; number <= count; number++)
        tracker->records_at_attach[number] = lock_records_get(image->table, number);
    return tracker;
}

void lock_tracker_free(struct lock_tracker *tracker)
{
    if (!tracker)
        return;
    lock_scopes_free(tracker->scopes);
    intern_table_free(tracker->keys);
    g_array_unref(tracker->known);
    g_array_unref(tracker->records);
    g_aligned_free(tracker->records_at_attach);
    g_free(tracker);
}

/* Valid until the next call. */
static struct known_lock *known_lock(struct lock_tracker *tracker, struct lock_key key)
{
    if (!tracker->keys)
        tracker->keys = intern_table_new(sizeof(struct lock_key));

    uint32_t index = intern(tracker->keys, &key);
    g_array_set_size(tracker->known, intern_count(tracker->keys));
    return &g_array_index(tracker->known, struct known_lock, index);
}

/* All that is known about a lock when it is first met. */
struct sighting {
    enum lock_kind kind;
    uint64_t address; /* 0 if unknown */
    uint64_t time_ns;
    struct lock_call call;
    uint32_t stack;
    const char *preposition; /* for a name made from that stack */
};

/* A critical section's address is the runtime's business; its name is in what the call passes. */
static struct lock_call object_of(const struct lock_tracker *tracker,
                                  const struct sighting *sighting)
{
    if (!sighting->address || sighting->kind == LOCK_CRITICAL)
        return sighting->call;
    return lock_object_at(tracker->image, sighting->address, sighting->time_ns);
}

static uint32_t add_row(struct lock_tracker *tracker, const struct sighting *sighting,
                        uint32_t name)
{
    struct lock lock = {
        .process = tracker->process, .name = name, .kind = sighting->kind, .instances = 1};

    return profile_add_lock(tracker->profile, &lock);
}

/*
 * A waiter may show a lock's address at one tick and only its name at another, so the two share a
 * row. Two addresses or records never do.
 */
static uint32_t row_of_sighting(struct lock_tracker *tracker, const struct sighting *sighting,
                                bool *is_named)
{
    struct lock_call object = object_of(tracker, sighting);
    char *source_name = lock_source_name(sighting->kind, &object);
    g_autofree char *text =
        source_name ? source_name
                    : lock_place_name(tracker->profile, sighting->preposition, sighting->stack);
    uint32_t name = profile_intern_string(tracker->profile, text);
    bool is_object = object.object && (source_name || !sighting->address) &&
                     !g_str_equal(text, lock_kind_name(sighting->kind));
    struct known_lock *known =
        known_lock(tracker, is_object ? (struct lock_key){object.object, object.module, BY_OBJECT,
                                                          sighting->kind}
                                      : (struct lock_key){name, NULL, BY_NAME, sighting->kind});

    if (!known->id || (sighting->address && known->has_identity))
        *known = (struct known_lock){.id = add_row(tracker, sighting, name)};
    /* libgomp's sections go by the address of a function, which would only mislead. */
    if (sighting->address &&
        !address_space_find(&tracker->image->space, sighting->address, sighting->time_ns))
        profile_lock(tracker->profile, known->id)->address = sighting->address;
    known->has_identity |= sighting->address != 0;
    *is_named = source_name;
    return known->id;
}

static struct known_record *known_record(struct lock_tracker *tracker, uint32_t number)
{
    if (number >= tracker->records->len)
        g_array_set_size(tracker->records, number + 1);
    return &g_array_index(tracker->records, struct known_record, number);
}

static uint32_t add_record(struct lock_tracker *tracker, const struct table_record *record,
                           enum lock_kind kind)
{
    g_autoptr(GArray) created = lock_records_creation_stack(tracker->image, record);
    const struct code_location *locations = (struct code_location *)created->data;
    struct sighting sighting = {
        .kind = kind,
        .address = record->address,
        .time_ns = lock_records_created_ns(record),
        .call = lock_call_in(tracker->points, locations, created->len),
        .stack = lock_stack_of(tracker->points, locations, created->len),
        .preposition = record->flags & RECORD_FIRST_USE ? "at" : "from",
    };
    bool is_named;
    uint32_t id = row_of_sighting(tracker, &sighting, &is_named);

    profile_lock(tracker->profile, id)->created = sighting.stack;
    return id;
}

/* 0 if the lock has no record. */
static uint32_t identify_by_record(struct lock_tracker *tracker, const struct table_lock *awaited,
                                   enum lock_kind kind)
{
    struct shim_table *table = tracker->image->table;

    if (!awaited->address || !lock_records_count(table))
        return 0;

    uint32_t number =
        awaited->record ? awaited->record : lock_records_find(table, awaited->address);
    struct table_record record = lock_records_get(table, number);
    if (record.address != awaited->address || record.kind != awaited->kind)
        return 0;

    struct known_record *known = known_record(tracker, number);
    if (!known->id)
        known->id = add_record(tracker, &record, kind);
    return known->id;
}

static struct sighting sighting_of(struct lock_tracker *tracker, const struct thread_view *waiter,
                                   enum lock_kind kind)
{
    const struct classified_stack *classified = (struct classified_stack *)waiter->shape;
    const struct code_stack *stack = ((const struct sample *)waiter->data)->stack;
    struct sighting sighting = {kind, kind < LOCK_LIBC ? waiter->awaited.address : 0,
                                waiter->observed_ns, .stack = waiter->stack, .preposition = "at"};

    if (kind == LOCK_LIBC) {
        sighting.call.callee = waiter->shape->libc_call;
        return sighting;
    }
    if (stack && kind != LOCK_SPIN_LOOP)
        sighting.call = lock_call_in(tracker->points, stack->frames, stack->depth);
    /* That also follows the tail calls of the function that was called. */
    if (classified->lock_address) {
        sighting.call.module = classified->lock_module;
        sighting.call.object = classified->lock_address;
    }
    return sighting;
}

static void try_naming(struct lock_tracker *tracker, struct known_lock *known,
                       const struct thread_view *waiter)
{
    struct sighting sighting = sighting_of(tracker, waiter, LOCK_CRITICAL);
    g_autofree char *name = lock_source_name(LOCK_CRITICAL, &sighting.call);

    known->naming_attempts = name ? 0 : known->naming_attempts - 1;
    if (name)
        profile_lock(tracker->profile, known->id)->name =
            profile_intern_string(tracker->profile, name);
}

static uint32_t identify_gil(struct lock_tracker *tracker)
{
    if (!tracker->gil)
        tracker->gil = add_row(tracker, &(struct sighting){.kind = LOCK_GIL},
                               profile_intern_string(tracker->profile, "GIL"));
    return tracker->gil;
}

static uint32_t identify(void *data, const struct thread_view *waiter)
{
    struct lock_tracker *tracker = data;
    uint64_t address = waiter->awaited.address;
    enum lock_kind kind = LOCK_MUTEX;

    if (waiter->shape->awaits_gil)
        return identify_gil(tracker);
    lock_kind_of_table(waiter->awaited.kind, &kind);
    uint32_t id = identify_by_record(tracker, &waiter->awaited, kind);
    if (id)
        return id;
    if (waiter->spin > SPIN_DELAY || waiter->shape->libc_call) {
        kind = waiter->spin > SPIN_DELAY ? LOCK_SPIN_LOOP : LOCK_LIBC;
        address = 0;
    }

    const struct code_stack *stack = ((const struct sample *)waiter->data)->stack;
    uint64_t stack_hash = stack ? stack->hash : 0;
    struct lock_key key = {address ? address : stack_hash, NULL, address ? BY_ADDRESS : BY_STACK,
                           kind};
    struct known_lock *known = known_lock(tracker, key);
    if (known->naming_attempts)
        try_naming(tracker, known, waiter);
    if (known->id)
        return known->id;

    struct sighting sighting = sighting_of(tracker, waiter, kind);
    bool is_named;
    id = row_of_sighting(tracker, &sighting, &is_named);
    bool may_learn_name = !is_named && address && kind == LOCK_CRITICAL;
    *known_lock(tracker, key) =
        (struct known_lock){.id = id, .naming_attempts = may_learn_name ? MAX_NAMING_ATTEMPTS : 0};
    return id;
}

static const struct sought_lock *sought_by(struct lock_tracker *tracker,
                                           const struct thread_view *waiter)
{
    struct sought_lock *sought = &tracker->sought;

    if (sought->lock == waiter->lock && sought->waiter == waiter->thread &&
        sought->observed_ns == waiter->observed_ns)
        return sought;

    struct sighting lock =
        sighting_of(tracker, waiter, profile_lock(tracker->profile, waiter->lock)->kind);
    struct lock_call object = lock.kind <= LOCK_ATOMIC ? lock.call : object_of(tracker, &lock);
    if (lock.kind == LOCK_LIBC)
        object.callee = libc_lock_family(object.callee);

    bool is_same = sought->serial && lock.kind == sought->kind &&
                   object.module == sought->object.module &&
                   object.object == sought->object.object && object.callee == sought->object.callee;

    *sought = (struct sought_lock){waiter->lock, waiter->thread, waiter->observed_ns,
                                   lock.kind,    object,         sought->serial + !is_same};
    return sought;
}

/* A recorded site may lie in a wrapper that was not inlined, such as std::unique_lock::lock. */
static uint32_t recorded_site(struct lock_tracker *tracker, const struct thread_view *thread,
                              const struct table_lock *held)
{
    struct code_location site =
        address_space_locate(&tracker->image->space, held->site, false, thread->observed_ns);
    uint32_t recorded = lock_stack_of(tracker->points, &site, 1);

    return place_user_stack(tracker->profile, recorded) ? recorded : 0;
}

static struct lock_scopes *scopes_of(struct lock_tracker *tracker)
{
    tracker->scopes = tracker->scopes ?: lock_scopes_new(tracker->points);
    return tracker->scopes;
}

static uint32_t locate(void *data, const struct thread_view *thread,
                       const struct thread_view *waiter, const struct table_lock *held)
{
    struct lock_tracker *tracker = data;
    const struct code_stack *stack = ((const struct sample *)thread->data)->stack;
    struct classified_stack *known = classified_stack_of(stack);
    uint32_t recorded = held ? recorded_site(tracker, thread, held) : 0;

    if (recorded || !known || waiter->shape->awaits_gil)
        return recorded;

    const struct sought_lock *sought = sought_by(tracker, waiter);
    /* A thread that waits in free() is behind the same lock as one that waits in malloc(). */
    if (sought->kind == LOCK_LIBC && thread->state == STATE_LOCK && thread->shape->libc_call &&
        g_str_equal(libc_lock_family(thread->shape->libc_call), sought->object.callee))
        return 0;
    if (known->taken.sought != sought->serial) {
        known->taken.sought = sought->serial;
        known->taken.site =
            lock_scopes_find(scopes_of(tracker), stack, sought->kind, &sought->object);
    }
    return known->taken.site;
}

static uint32_t find_section(void *data, const struct thread_view *thread)
{
    struct lock_tracker *tracker = data;
    const struct code_stack *stack = ((const struct sample *)thread->data)->stack;

    return classified_stack_of(stack) ? lock_scopes_section(scopes_of(tracker), stack) : 0;
}

static bool has_deadline(void *data, const struct thread_view *waiter)
{
    const char *callee = sighting_of(data, waiter, LOCK_MUTEX).call.callee;

    if (waiter->shape->awaits_gil)
        return true;
    return callee && g_str_has_suffix(callee, "lock") &&
           (strstr(callee, "_timed") || strstr(callee, "_clock"));
}

struct lock_namer lock_tracker_namer(struct lock_tracker *tracker)
{
    return (struct lock_namer){identify, locate, find_section, has_deadline, tracker};
}

static bool is_runtimes_own(struct lock_tracker *tracker, const struct table_record *record)
{
    struct code_location site = address_space_locate(&tracker->image->space, record->site, false,
                                                     lock_records_created_ns(record));

    return record->kind >= TABLE_LOCK_MUTEX &&
           code_point_at(tracker->points, site)->role == CODE_RUNTIME;
}

static void update_record(struct lock_tracker *tracker, uint32_t number)
{
    struct table_record record = lock_records_get(tracker->image->table, number);
    struct known_record *known = known_record(tracker, number);
    bool is_old = number <= tracker->count_at_attach;
    const struct table_record *before = &tracker->records_at_attach[is_old ? number : 0];
    enum lock_kind kind;

    if (!known->id) {
        if (known->is_runtimes || !(record.flags & RECORD_IN_USE) || !record.address ||
            !lock_kind_of_table(record.kind, &kind) ||
            (is_old && !lock_counts_differ(&record, before)))
            return;
        known->is_runtimes = is_runtimes_own(tracker, &record);
        if (known->is_runtimes)
            return;
        known->id = add_record(tracker, &record, kind);
    }
    lock_counts_fill(profile_lock(tracker->profile, known->id), &record, before);
}

uint64_t lock_tracker_update(struct lock_tracker *tracker)
{
    uint32_t count = lock_records_count(tracker->image->table);
    uint64_t lost = lock_records_lost_calls(tracker->image->table);
    uint64_t newly_lost = lost - MIN(lost, tracker->lost_calls);

    for (uint32_t number = 1; number <= count; number++)
        update_record(tracker, number);
    tracker->lost_calls += newly_lost;
    return newly_lost;
}
