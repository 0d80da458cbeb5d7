/*
 * Lets an OpenMP program say how long its threads spent in each state. Accounts nest: time in an
 * inner one is taken out of the one around it. A thread that is in a team, and in no other account,
 * is at a barrier. So a program marks its work and its other waits, and the barriers follow.
 */
#pragma once

#include "truth.h"

enum account {
    ACCOUNT_NONE,
    ACCOUNT_WORK,
    ACCOUNT_RUNTIME,
    ACCOUNT_BARRIER,
    ACCOUNT_TASKWAIT,
    ACCOUNT_LOCK,
    ACCOUNT_BLOCKED,
    ACCOUNT_ARRIVING, /* a worker, from the fork until it starts on the body */
    ACCOUNT_LEAVING,  /* the part of a join that follows the last work */
    ACCOUNT_COUNT,
};

struct account_entry {
    enum account account;
    enum account outer;
    double start;
};

struct team {
    struct account_entry opener;
    int64_t entered_ns; /* summed over the members, from opener.start */
    int members;
};

static int64_t account_ns[ACCOUNT_COUNT];
static double account_last_close;
static __thread enum account account_now;

static inline void account_add(enum account account, double seconds)
{
    __atomic_fetch_add(&account_ns[account], (int64_t)(seconds * 1e9), __ATOMIC_RELAXED);
}

/* Not inlined, as an untied task may go on in another thread, with another account_now. */
__attribute__((unused)) NOINLINE static struct account_entry account_open(enum account account)
{
    struct account_entry entry = {account, account_now, truth_now()};

    account_now = account;
    return entry;
}

__attribute__((unused)) NOINLINE static void account_close(struct account_entry *entry)
{
    double now = truth_now();

    account_add(entry->account, now - entry->start);
    account_add(entry->outer, entry->start - now);
    __atomic_store(&account_last_close, &now, __ATOMIC_RELAXED);
    account_now = entry->outer;
    entry->account = ACCOUNT_NONE;
}

/* Charges the statement that follows. Leave it only by its end. */
#define IN_STATE(state)                                                             \
    for (struct account_entry entry = account_open(ACCOUNT_##state); entry.account; \
         account_close(&entry))

/* A longer time between two readings of the clock was no interrupt, but a wait for the CPU. */
#define LONGEST_STEP_CYCLES 2000000

/* Like BURN, but as with real work, none of it gets done while the thread is preempted. */
#define WORK(seconds)                                                                       \
    IN_STATE(WORK)                                                                          \
    for (int64_t work_left = (int64_t)((seconds)*truth_cycle_rate), work_step,              \
                 work_clock = (int64_t)__builtin_ia32_rdtsc();                              \
         work_left > 0;                                                                     \
         work_step = (int64_t)__builtin_ia32_rdtsc() - work_clock, work_clock += work_step, \
                 work_left -= work_step < LONGEST_STEP_CYCLES ? work_step : 0)              \
    KEEP_FRAME()

/* Precedes a parallel region, whose members each start with team_enter(&team). */
#define WITH_TEAM                                                                       \
    for (struct team team = {account_open(ACCOUNT_RUNTIME), 0, 0}; team.opener.account; \
         team_close(&team))

static inline void team_enter(struct team *team)
{
    int64_t delay_ns = (int64_t)((truth_now() - team->opener.start) * 1e9);

    account_add(account_now == ACCOUNT_RUNTIME ? ACCOUNT_RUNTIME : ACCOUNT_ARRIVING,
                (double)delay_ns / 1e9);
    account_now = ACCOUNT_BARRIER;
    __atomic_fetch_add(&team->entered_ns, delay_ns, __ATOMIC_RELAXED);
    __atomic_fetch_add(&team->members, 1, __ATOMIC_RELAXED);
}

static inline void team_close(struct team *team)
{
    double last_close;

    __atomic_load(&account_last_close, &last_close, __ATOMIC_RELAXED);

    double now = truth_now();
    double length = now - team->opener.start;
    account_add(ACCOUNT_LEAVING, team->members * (now - last_close));
    account_add(ACCOUNT_BARRIER, team->members * length - (double)team->entered_ns / 1e9);
    account_add(team->opener.outer, -length);
    account_now = team->opener.outer;
    team->opener.account = ACCOUNT_NONE;
}

/* Prints "truth NAME.STATE SECONDS" for each state, and starts afresh. */
static inline void account_print(const char *name)
{
    static const char *const states[ACCOUNT_COUNT] = {
        NULL, "work", "runtime", "barrier", "taskwait", "lock", "blocked", "arriving", "leaving"};

    for (int account = ACCOUNT_WORK; account < ACCOUNT_COUNT; account++) {
        printf("truth %s.%s %.9f\n", name, states[account], (double)account_ns[account] / 1e9);
        account_ns[account] = 0;
    }
    fflush(stdout);
}

/* Works until another thread sets the flag. */
/* libomp now and then fails to wake a thread for a new task, so this gives up after a while. */
#define WORK_UNTIL(flag)                                                        \
    IN_STATE(WORK)                                                              \
    for (double give_up = truth_now() + 0.1;                                    \
         !__atomic_load_n(&(flag), __ATOMIC_ACQUIRE) && truth_now() < give_up;) \
    COMPUTE(100)
