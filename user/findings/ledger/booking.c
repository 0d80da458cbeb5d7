#include "findings/ledger/booking.h"

#include <math.h>

#include "base/intern.h"
#include "profile/locks.h"
#include "profile/place.h"
#include "query/conditions.h"

struct ledger_entry *bookkeeper_entry(struct bookkeeper *keeper, struct ledger_key key)
{
    struct ledger *ledger = keeper->ledger;
    uint32_t index = intern(keeper->keys, &key);

    if (index >= ledger->entries->len) {
        g_array_set_size(ledger->entries, index + 1);
        ledger_entry(ledger, index)->key = key;
        ledger_entry(ledger, index)->construct_number =
            intern(keeper->constructs, (uint32_t[]){key.region, key.construct});
        ledger->construct_count = intern_count(keeper->constructs);
    }
    return ledger_entry(ledger, index);
}

double stolen_part(const struct profile *profile, const struct charge *charge)
{
    return charge->context->flags & CONTEXT_ON_CPU
               ? thread_stolen_share(profile_thread(profile, charge->thread))
               : 0;
}

double unstolen_ns(const struct profile *profile, const struct charge *charge)
{
    return charge->ns *
           (charge->context->state == STATE_WORK ? 1 - stolen_part(profile, charge) : 1);
}

bool is_in_single(const struct profile *profile, const struct context *context)
{
    const struct frame *single = profile_frame(profile, context->construct);

    if (single->construct != CONSTRUCT_SINGLE || place_is_in_task(profile, context->stack))
        return false;
    for (uint32_t stack = context->stack; stack; stack = profile_stack(profile, stack)->parent) {
        const struct frame *frame = stack_leaf(profile, stack);

        if (frame->function == single->function)
            return frame->line >= single->pragma_line;
    }
    return true;
}

/* With its callers cut off, a sleep among threads that take turns may be a wait in the runtime. */
static bool is_doubtful_sleep(const struct account *account, enum cause cause, uint32_t stack)
{
    return cause == CAUSE_BLOCKED && capacity_is_short_of_cpus(account->capacity) &&
           place_lacks_callers(account->keeper->profile, stack);
}

enum demand demand_of(const struct account *account, const struct context *context,
                      enum cause cause)
{
    if (context->state == STATE_BLOCKED && cause != CAUSE_FORKS &&
        !is_doubtful_sleep(account, cause, context->stack))
        return DEMAND_TIME;
    return context->state == STATE_WORK || cause == CAUSE_DISPATCH ? DEMAND_CPU : DEMAND_NOTHING;
}

/* With fewer CPUs than threads, waiting less gains only what the work leaves of the CPUs. */
void account_weigh(struct account *account, const double ns[DEMANDS])
{
    const struct capacity *capacity = account->capacity;
    double processes = account->keeper->ledger->summary->concurrency;
    double waiting_ns = account->wall_ns * account->threads - ns[DEMAND_CPU] - ns[DEMAND_TIME];
    double busy_wall_ns =
        MIN(ns[DEMAND_CPU] / MIN(account->threads, capacity->cpus_fixed), account->wall_ns);
    double asleep_wall_ns =
        MIN(ns[DEMAND_TIME] / account->threads, account->wall_ns - busy_wall_ns);
    double usable =
        account->region ? MAX(capacity->larger_team, capacity->usable) : capacity->usable;

    account->weights[DEMAND_CPU] = busy_wall_ns / MAX(ns[DEMAND_CPU], 1) / processes;
    account->weights[DEMAND_TIME] = asleep_wall_ns / MAX(ns[DEMAND_TIME], 1) / processes;
    account->weights[DEMAND_NOTHING] =
        (account->wall_ns - busy_wall_ns - asleep_wall_ns) / MAX(waiting_ns, 1) / processes;
    account->useful_part = MIN(account->threads / usable, 1);
    /* Threads that were still on their way make a team look a little smaller than it is. */
    account->is_narrow = !account->region || round(account->threads) < floor(capacity->usable);
}

static bool is_synchronising(enum cause cause)
{
    return cause == CAUSE_BARRIERS || cause == CAUSE_FORKS;
}

static bool is_spin_loop(const struct profile *profile, struct ledger_key key)
{
    return key.cause == CAUSE_LOCK && key.subject &&
           profile_lock(profile, key.subject)->kind == LOCK_SPIN_LOOP;
}

/* How a process is set up can be the deeper cause of what its threads are seen to do. */
static enum cause deeper_cause(const struct account *account, struct ledger_key key,
                               bool is_running_runtime)
{
    const struct capacity *capacity = account->capacity;
    bool lacks_cpu = is_synchronising(key.cause) || key.cause == CAUSE_UNEXPLAINED;

    if (key.cause == CAUSE_LOCK &&
        lock_group_is_deadlocked(account->keeper->ledger->locks, key.subject))
        return CAUSE_DEADLOCK;
    if (capacity->crowding == CROWDED_BY_POOL &&
        (lacks_cpu || is_spin_loop(account->keeper->profile, key)))
        return CAUSE_RIVAL_POOL;
    /* Threads that take turns always look uneven, and slow to synchronise. */
    if (capacity_is_short_of_cpus(capacity) && (lacks_cpu || key.cause == CAUSE_IMBALANCE ||
                                                is_doubtful_sleep(account, key.cause, key.stack)))
        return capacity_crowding_cause(capacity);
    if (is_synchronising(key.cause) && capacity->starts_threads)
        return CAUSE_NEW_THREADS;
    if (is_synchronising(key.cause) && capacity->is_passive && !is_running_runtime)
        return CAUSE_WAKE_UPS;
    return key.cause;
}

static bool stays(const struct account *account, enum cause cause)
{
    switch (cause) {
    case CAUSE_BARRIERS:
    case CAUSE_FORKS:
    case CAUSE_WAKE_UPS:
    case CAUSE_NEW_THREADS:
    case CAUSE_STOPPED:
    case CAUSE_DEADLOCK:
        return true;
    case CAUSE_CROWDING:
    case CAUSE_QUOTA:
    case CAUSE_UNEXPLAINED:
    case CAUSE_UNKNOWN:
        return false;
    default:
        return account->is_narrow;
    }
}

static struct ledger_entry *entry_in(const struct account *account, struct ledger_key key)
{
    key.region = key.region ?: account->region;
    key.stays |= stays(account, key.cause);
    return bookkeeper_entry(account->keeper, key);
}

static void book_loss(const struct account *account, struct ledger_key key, double wall_ns,
                      bool is_running_runtime)
{
    if (wall_ns <= 0)
        return;
    if (key.cause == CAUSE_LATE_RANK) {
        account->keeper->mpi_ns += wall_ns;
        return;
    }
    if (key.cause == CAUSE_FIRST_TOUCH && account->capacity->repeated_share > 0) {
        struct ledger_key repeated = key;

        repeated.cause = CAUSE_REPEATED_FAULTS;
        entry_in(account, repeated)->lost_ns += wall_ns * account->capacity->repeated_share;
        wall_ns *= 1 - account->capacity->repeated_share;
    }
    key.cause = deeper_cause(account, key, is_running_runtime);
    entry_in(account, key)->lost_ns += wall_ns;
}

void book_waiting(const struct account *account, struct ledger_key key, double ns)
{
    book_loss(account, key, ns * account->weights[DEMAND_NOTHING], false);
}

void book_indivisible(const struct account *account, struct ledger_key key, double ns)
{
    if (ns > 0 && !account->is_narrow && deeper_cause(account, key, false) == key.cause)
        entry_in(account, key)->indivisible_ns +=
            ns / account->keeper->ledger->summary->concurrency;
}

static void book_work(const struct account *account, const struct context *context, double wall_ns)
{
    struct ledger_key key = {.construct = context->construct};
    bool is_single = is_in_single(account->keeper->profile, context);
    double useful_part = account->useful_part;

    if (account->is_narrow) {
        key = (struct ledger_key){.cause = CAUSE_SERIAL,
                                  .stack = account->region ? 0 : context->stack};
        /* There the pool would share the work, if it had a CPU. */
        if (account->capacity->crowding == CROWDED_BY_POOL &&
            account->capacity->pool_module ==
                stack_leaf(account->keeper->profile, context->stack)->module)
            key.cause = CAUSE_RIVAL_POOL;
    } else if (account->capacity->small_team && useful_part < 1) {
        key.cause = account->capacity->small_team;
    } else {
        useful_part = 1;
        if (is_single)
            key = (struct ledger_key){
                .cause = CAUSE_SERIAL, .construct = context->construct, .stays = true};
    }

    struct ledger_entry *entry = entry_in(account, key);
    entry->useful_ns += wall_ns * useful_part;
    entry->lost_ns += wall_ns * (1 - useful_part);
}

void book_own_time(const struct account *account, const struct charge *charge,
                   struct activity activity)
{
    const struct context *context = charge->context;
    const struct lock_groups *locks = account->keeper->ledger->locks;
    struct ledger_key key = {activity.cause,   0,    context->construct, context->stack,
                             activity.subject, false};
    double weight = account->weights[demand_of(account, context, activity.cause)];
    double ns = unstolen_ns(account->keeper->profile, charge);

    book_loss(account, (struct ledger_key){.cause = CAUSE_UNEXPLAINED}, (charge->ns - ns) * weight,
              false);
    book_loss(account, key, ns * activity.part * weight,
              context->state == STATE_RUNTIME && !(context->flags & CONTEXT_IN_KERNEL));
    if (activity.part < 1)
        book_work(account, context, ns * (1 - activity.part) * weight);
    if (!context->lock_site)
        return;

    /* What another fix would remove from the section does not limit that fix. */
    uint32_t group = lock_group_of_section(locks, context->lock_site);
    book_indivisible(account,
                     (struct ledger_key){CAUSE_LOCK, 0, context->construct,
                                         group ? 0 : context->lock_site, group, false},
                     context->state == STATE_BLOCKED ? ns : ns * (1 - activity.part));
}
