#include "record/pipeline/sharing_watch.h"

#include "base/intern.h"
#include "binary/code/accesses.h"
#include "binary/ranges.h"
#include "openmp/contention.h"
#include "openmp/stack/classify.h"
#include "profile/shared_accesses.h"
#include "sampler/sample.h"

#define MAX_ACCESSES 16384

/* A place at which threads were interrupted. */
struct access_site {
    struct module *module;
    struct access access;
    GHashTable *spans;        /* for an atomic: a thread -> the struct range that it has updated */
    uint32_t last_threads[2]; /* that were seen here; they differ unless only one was */
};

struct access_key {
    const struct access_site *site;
    uint64_t address;
    uint32_t thread;
    uint32_t context;
};

struct sharing_watch {
    struct code_points *points;
    struct profile *profile;
    struct contention *contention;
    GHashTable *sites; /* struct code_point -> struct access_site */
    struct intern_table *rows;
    GArray *uses; /* struct memory_use */
};

static void free_site(void *site)
{
    g_clear_pointer(&((struct access_site *)site)->spans, g_hash_table_unref);
    g_free(site);
}

struct sharing_watch *sharing_watch_new(struct code_points *points)
{
    struct sharing_watch *watch = g_new(struct sharing_watch, 1);

    watch->points = points;
    watch->profile = code_points_profile(points);
    watch->contention = contention_new();
    watch->sites = g_hash_table_new_full(NULL, NULL, NULL, free_site);
    watch->rows = intern_table_new(sizeof(struct access_key));
    watch->uses = g_array_new(false, false, sizeof(struct memory_use));
    return watch;
}

void sharing_watch_free(struct sharing_watch *watch)
{
    if (!watch)
        return;
    contention_free(watch->contention);
    g_hash_table_unref(watch->sites);
    intern_table_free(watch->rows);
    g_array_unref(watch->uses);
    g_free(watch);
}

/* Only the program's own code counts: the runtimes and libc spin on shared words by design. */
static struct access_site *site_at(struct sharing_watch *watch, struct code_location location)
{
    const struct code_point *leaf = code_point_at(watch->points, location);
    struct module *module = leaf->location.module;
    if (!module || !leaf->location.interrupted || leaf->role != CODE_PROGRAM)
        return NULL;

    struct access_site *site = g_hash_table_lookup(watch->sites, leaf);
    if (!site) {
        site = g_new(struct access_site, 1);
        *site = (struct access_site){.module = module,
                                     .access = access_at(module, leaf->location.address)};
        g_hash_table_insert(watch->sites, (void *)leaf, site);
    }
    return site->access.size ? site : NULL;
}

static struct access_site *site_of(struct sharing_watch *watch, const struct sample *sample)
{
    struct classified_stack *known = classified_stack_of(sample->stack);

    if (!sample->is_new || !known || !sample->stack->depth || !sample_leaf_registers(sample))
        return NULL;
    if (!known->leaf.is_known) {
        known->leaf.is_known = true;
        known->leaf.site = site_at(watch, sample->stack->frames[0]);
    }
    return known->leaf.site;
}

static struct memory_use use_of(struct sharing_watch *watch, const struct thread_view *view)
{
    const struct sample *sample = view->data;
    const struct access_site *site = site_of(watch, sample);
    struct memory_use use = {
        .process = profile_thread(watch->profile, view->thread)->process,
        .thread = view->thread,
    };

    if (site) {
        use.address = access_address(&site->access, sample_leaf_registers(sample));
        use.size = MIN(site->access.size, CACHE_LINE_SIZE - use.address % CACHE_LINE_SIZE);
        use.writes = site->access.writes;
    }
    return use;
}

static uint32_t name_of(struct sharing_watch *watch, const struct image *image, uint64_t address)
{
    g_autofree char *name = address_space_variable(&image->space, address);

    return profile_intern_string(watch->profile, name);
}

static struct shared_access *row_of(struct sharing_watch *watch, const struct image *image,
                                    const struct thread_view *view, const struct memory_use *use)
{
    const struct access_site *site = site_of(watch, view->data);
    GArray *rows = profile_shared_accesses(watch->profile);
    struct access_key key = {site, use->address, use->thread, view->context};
    uint32_t id =
        rows->len < MAX_ACCESSES ? intern(watch->rows, &key) : intern_find(watch->rows, &key);

    if (id > rows->len) {
        struct shared_access row = {
            .address = use->address,
            .thread = use->thread,
            .context = view->context,
            .source =
                code_points_source_stack(watch->points, site->module, site->access.instruction),
            .name = use->size ? name_of(watch, image, use->address) : 0,
            .size = use->size,
            .writes = use->writes,
            .is_atomic = site->access.is_atomic,
            .only_stores = site->access.only_stores,
        };

        g_array_append_val(rows, row);
        if (rows->len == MAX_ACCESSES)
            profile_add_note(watch->profile,
                             "Threads shared cache lines in more than %d ways. Later ones were not "
                             "recorded, so sharing costs more than is shown.",
                             MAX_ACCESSES);
    }
    return id ? &g_array_index(rows, struct shared_access, id - 1) : NULL;
}

/* Threads that update a large array are seldom caught on one line, but their spans overlap. */
static bool is_among_others_atomics(struct sharing_watch *watch, struct access_site *site,
                                    const struct memory_use *use)
{
    uint32_t *last = site->last_threads;

    if (!site->spans) {
        site->spans = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        last[0] = last[1] = use->thread;
    }
    if (last[0] != use->thread) {
        last[1] = last[0];
        last[0] = use->thread;
    }

    struct range *own = g_hash_table_lookup(site->spans, GUINT_TO_POINTER(use->thread));
    if (!own) {
        own = g_memdup2(&(struct range){use->address, 0}, sizeof(*own));
        g_hash_table_insert(site->spans, GUINT_TO_POINTER(use->thread), own);
    }
    *own = (struct range){MIN(own->start, use->address), MAX(own->end, use->address + use->size)};
    return last[1] != use->thread &&
           profile_thread(watch->profile, last[1])->process == use->process &&
           range_holds(g_hash_table_lookup(site->spans, GUINT_TO_POINTER(last[1])), use->address);
}

static void record(struct sharing_watch *watch, const struct image *image,
                   const struct thread_view *view, const struct memory_use *use)
{
    uint64_t period_ns = recording_period_ns(&watch->profile->recording);
    struct access_site *site = use->size ? site_of(watch, view->data) : NULL;
    struct memory_use spread = {.thread = use->thread, .writes = true};
    bool is_spread = site && site->access.is_atomic && is_among_others_atomics(watch, site, use);
    struct shared_access *row = use->contended || is_spread
                                    ? row_of(watch, image, view, use->contended ? use : &spread)
                                    : NULL;

    if (!row)
        return;
    row->work_ns += period_ns;
    row->overlap_ns += use->overlaps ? period_ns : 0;
    row->simultaneous += use->simultaneous;
}

static bool is_working(const struct thread_view *view)
{
    return view->state == STATE_WORK && view->cpu_flags & CONTEXT_ON_CPU;
}

void sharing_watch_snapshot(struct sharing_watch *watch, const struct image *image, uint64_t tick,
                            const struct thread_view *views, size_t count)
{
    size_t working = 0;

    for (size_t i = 0; i < count; i++)
        working += is_working(&views[i]);
    if (working < 2)
        return;
    struct memory_use *uses = (void *)g_array_set_size(watch->uses, working)->data;
    for (size_t i = 0, next = 0; i < count; i++) {
        if (is_working(&views[i]))
            uses[next++] = use_of(watch, &views[i]);
    }
    contention_judge(watch->contention, tick, uses, working);
    for (size_t i = 0; i < count; i++) {
        if (is_working(&views[i]))
            record(watch, image, &views[i], uses++);
    }
}
