#include "query/locks/lock_figures.h"

#include <string.h>

#include "profile/place.h"
#include "query/source/culprit_lines.h"

/* What is gathered for a lock that threads were seen to wait for. */
struct sampled {
    struct tally *holders;
    struct tally *running;
    struct tally *waiters;
    uint64_t evidence_ns[HOLDER_EVIDENCES];
};

struct builder {
    const struct selection *selection;
    struct profile *profile;
    GArray *rows;        /* struct lock_summary */
    uint32_t *row_of;    /* by lock id: one more than its index, or 0 */
    GHashTable *sampled; /* struct lock_summary * -> struct sampled */
};

static void free_sampled(void *data)
{
    struct sampled *sampled = data;

    tally_free(sampled->holders);
    tally_free(sampled->running);
    tally_free(sampled->waiters);
    g_free(sampled);
}

static void clear_row(void *data)
{
    struct lock_summary *row = data;

    g_clear_pointer(&row->holders, g_array_unref);
    g_clear_pointer(&row->running, g_array_unref);
    g_clear_pointer(&row->waiters, g_array_unref);
}

/* "pool[3].lock" becomes "pool[*].lock", and "pool+0x40" becomes "pool+*". */
static uint32_t name_without_indexes(struct profile *profile, uint32_t name)
{
    const char *text = profile_string(profile, name);

    if (!strpbrk(text, "[+") || strchr(text, ' '))
        return name;

    g_autoptr(GString) general = g_string_new(NULL);
    while (*text) {
        bool leads_number = (*text == '[' || *text == '+') && g_ascii_isdigit(text[1]);

        g_string_append_c(general, *text++);
        if (leads_number) {
            g_string_append_c(general, '*');
            text += strspn(text, "0123456789abcdefx");
        }
    }
    return profile_intern_string(profile, general->str);
}

uint64_t lock_group_key(struct profile *profile, const struct lock *lock)
{
    return (uint64_t)name_without_indexes(profile, lock->name) << 8 | lock->kind;
}

char *lock_title(const struct profile *profile, const struct lock *lock)
{
    const char *kind = lock_kind_name(lock->kind);
    const char *name = profile_string(profile, lock->name);
    const char *noun = lock->kind <= LOCK_ATOMIC ? " section" : "";

    if (lock->kind == LOCK_GIL)
        return g_strdup("the GIL");
    if (lock->kind == LOCK_LIBC)
        return g_strdup_printf("the lock inside %s", name);
    if (lock->kind == LOCK_SPIN_LOOP)
        return g_strdup_printf("the spin loop %s%s", strchr(name, ' ') ? "" : "on ", name);
    if (g_str_equal(name, kind))
        return g_strdup_printf("the %s%s", kind, noun);
    return g_strdup_printf("the %s%s %s", kind, noun, name);
}

static void add_to_group(struct profile *profile, struct lock *group, const struct lock *lock)
{
    const uint16_t of_any = LOCK_REALTIME | LOCK_INCONSISTENT;

    for (int counter = 0; counter < LOCK_COUNTERS; counter++)
        group->counts[counter] =
            lock_counts_combined(counter, group->counts[counter], lock->counts[counter]);
    group->instances += MAX(lock->instances, 1);
    group->flags = (group->flags & lock->flags) | ((group->flags | lock->flags) & of_any);
    if (group->name != lock->name)
        group->name = name_without_indexes(profile, lock->name);
    if (group->address != lock->address || group->process != lock->process)
        group->address = 0;
    if (group->process != lock->process)
        group->process = SEVERAL_PROCESSES;
    if (group->type != lock->type)
        group->type = LOCK_TYPE_UNKNOWN;
    if (group->protocol != lock->protocol)
        group->protocol = LOCK_PROTOCOL_UNKNOWN;
}

static bool process_is_selected(const struct selection *selection, uint32_t process)
{
    return !selection->some_processes || selection->process_passes[process];
}

static uint32_t append_row(struct builder *builder, uint32_t id)
{
    const struct selection *selection = builder->selection;
    struct lock_summary row = {.id = id, .lock = *profile_lock(builder->profile, id)};

    row.lock.instances = MAX(row.lock.instances, 1);
    if (selection->some_threads || selection->some_regions || selection->some_time)
        row.lock.flags &= ~LOCK_COUNTED;
    return g_array_append_val(builder->rows, row)->len;
}

static void make_rows(struct builder *builder, enum lock_grouping grouping)
{
    g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);

    for (uint32_t id = 1; id < profile_lock_count(builder->profile); id++) {
        const struct lock *lock = profile_lock(builder->profile, id);

        if (!process_is_selected(builder->selection, lock->process))
            continue;

        void *key = GSIZE_TO_POINTER(
            grouping == LOCKS_GROUPED ? lock_group_key(builder->profile, lock) : id);
        uint32_t row = GPOINTER_TO_UINT(g_hash_table_lookup(groups, key));
        if (row) {
            add_to_group(builder->profile,
                         &g_array_index(builder->rows, struct lock_summary, row - 1).lock, lock);
        } else {
            row = append_row(builder, id);
            g_hash_table_insert(groups, key, GUINT_TO_POINTER(row));
        }
        builder->row_of[id] = row;
    }
}

static struct sampled *sampled_of(struct builder *builder, struct lock_summary *row)
{
    struct sampled *sampled = g_hash_table_lookup(builder->sampled, row);

    if (!sampled) {
        sampled = g_new(struct sampled, 1);
        *sampled = (struct sampled){tally_new(), tally_new(), tally_new(), {0}};
        g_hash_table_insert(builder->sampled, row, sampled);
    }
    return sampled;
}

static void add_wait(struct builder *builder, struct lock_summary *row,
                     const struct context *context, uint64_t ns)
{
    bool awake = context->flags & (CONTEXT_ON_CPU | CONTEXT_RUNNABLE);

    *(awake ? &row->spin_ns : &row->sleep_ns) += ns;
    if (context->flags & CONTEXT_INFERRED)
        row->inferred_ns += ns;
    tally_add(sampled_of(builder, row)->waiters, place_of_stack(builder->profile, context->stack),
              ns);
}

static bool is_deduced(const struct profile *profile, uint32_t site)
{
    while (profile_stack(profile, site)->parent)
        site = profile_stack(profile, site)->parent;
    return profile_frame(profile, profile_stack(profile, site)->frame)->kind == FRAME_MARKER;
}

static void add_blame(struct builder *builder, struct lock_summary *row,
                      const struct context *context, uint64_t ns)
{
    struct profile *profile = builder->profile;
    struct sampled *sampled = g_hash_table_lookup(builder->sampled, row);
    bool is_shared_out = context->flags & CONTEXT_INFERRED && !context->lock_site;

    /* Where holders are known, the threads that merely ran would only mislead. */
    if (!sampled || context->flags & CONTEXT_UNATTRIBUTED ||
        (is_shared_out && !lock_is_inferred(row)))
        return;
    tally_add(sampled->holders,
              place_of_stack(profile, context->lock_site ? context->lock_site : context->stack),
              ns);
    tally_add(sampled->running, place_culprit(profile, context->stack), ns);
    if (!context->lock_site)
        sampled->evidence_ns[HOLDERS_RUNNING] += ns;
    else
        sampled->evidence_ns[is_deduced(profile, context->lock_site) ? HOLDERS_DEDUCED
                                                                     : HOLDERS_RECORDED] += ns;
}

typedef void total_adder(struct builder *builder, struct lock_summary *row,
                         const struct context *context, uint64_t ns);

static void add_totals(struct builder *builder, enum measure measure, total_adder *add)
{
    for (guint i = 0; i < builder->selection->totals->len; i++) {
        const struct total *total = selection_total(builder->selection, i);
        const struct context *context = profile_context(builder->profile, total->context);
        uint32_t row = builder->row_of[context->lock];

        if (row && context->measure == measure && context->state == STATE_LOCK)
            add(builder, &g_array_index(builder->rows, struct lock_summary, row - 1), context,
                total->amount);
    }
}

static void finish_row(void *key, void *value, void *profile)
{
    struct lock_summary *row = key;
    const struct sampled *sampled = value;

    row->holders = tally_sorted(sampled->holders);
    row->running = culprit_lines(profile, sampled->running);
    row->waiters = tally_sorted(sampled->waiters);
    for (int evidence = 0; evidence < HOLDER_EVIDENCES; evidence++) {
        if (sampled->evidence_ns[evidence] > sampled->evidence_ns[row->evidence])
            row->evidence = evidence;
    }
}

static int by_waiting(const void *left_row, const void *right_row)
{
    static const enum lock_counter tie_breakers[] = {COUNT_WAIT, COUNT_READ_WAIT,
                                                     COUNT_ACQUISITIONS, COUNT_READ_ACQUISITIONS};
    const struct lock_summary *left = left_row;
    const struct lock_summary *right = right_row;
    int order = largest_first(lock_wait_ns(left), lock_wait_ns(right));

    for (size_t i = 0; !order && i < G_N_ELEMENTS(tie_breakers); i++)
        order =
            largest_first(left->lock.counts[tie_breakers[i]], right->lock.counts[tie_breakers[i]]);
    return order;
}

/* Moves the rows that have anything to say. */
static GArray *take_rows(GArray *rows, bool condvars)
{
    GArray *taken = g_array_new(FALSE, FALSE, sizeof(struct lock_summary));

    g_array_set_clear_func(taken, clear_row);
    for (guint i = 0; i < rows->len; i++) {
        const struct lock_summary *row = lock_row(rows, i);

        if ((row->lock.kind == LOCK_CONDVAR) == condvars &&
            (row->waiters || row->lock.flags & LOCK_COUNTED))
            g_array_append_vals(taken, row, 1);
    }
    g_array_sort(taken, by_waiting);
    return taken;
}

static GArray *selected_deadlocks(const struct selection *selection)
{
    const GArray *steps = profile_deadlock_steps(selection->profile);
    GArray *deadlocks = g_array_new(FALSE, FALSE, sizeof(struct deadlock));

    for (guint first = 0; first < steps->len;) {
        struct deadlock deadlock = {&g_array_index(steps, struct deadlock_step, first), 1};
        uint32_t process = profile_thread(selection->profile, deadlock.steps->thread)->process;

        while (first + deadlock.length < steps->len && deadlock.steps[deadlock.length].position)
            deadlock.length++;
        if (process_is_selected(selection, process))
            g_array_append_val(deadlocks, deadlock);
        first += deadlock.length;
    }
    return deadlocks;
}

struct locks_summary *locks_summarize(const struct selection *selection,
                                      enum lock_grouping grouping)
{
    struct profile *profile = selection->profile;
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct lock_summary));
    g_autofree uint32_t *row_of = g_new0(uint32_t, profile_lock_count(profile));
    g_autoptr(GHashTable) sampled = g_hash_table_new_full(NULL, NULL, NULL, free_sampled);
    struct builder builder = {selection, profile, rows, row_of, sampled};

    make_rows(&builder, grouping);
    add_totals(&builder, MEASURE_TIME, add_wait);
    add_totals(&builder, MEASURE_BLAME, add_blame);
    g_hash_table_foreach(sampled, finish_row, selection->profile);

    struct locks_summary *summary = g_new(struct locks_summary, 1);
    *summary = (struct locks_summary){profile, take_rows(rows, false), take_rows(rows, true),
                                      selected_deadlocks(selection), selection_wall_ns(selection)};
    return summary;
}

void locks_summary_free(struct locks_summary *summary)
{
    if (!summary)
        return;
    g_array_unref(summary->locks);
    g_array_unref(summary->condvars);
    g_array_unref(summary->deadlocks);
    g_free(summary);
}
