/* Turns thread time into entries of the ledger. For the files of this folder only. */
#pragma once

#include "findings/activity/activity.h"
#include "findings/ledger/ledger.h"

/* What thread time needs in order to pass. */
enum demand {
    DEMAND_CPU,
    DEMAND_TIME,    /* a sleep */
    DEMAND_NOTHING, /* it lasts for as long as others take */
    DEMANDS,
};

/* A ledger while it is being made. */
struct bookkeeper {
    struct ledger *ledger;
    struct profile *profile;
    struct activities *activities;
    struct intern_table *keys;
    struct intern_table *constructs;
    double mpi_ns; /* waiting that has yet to follow its blame to another rank */
};

/* All the time that one process spends in one region, or outside all of them. */
struct account {
    struct bookkeeper *keeper;
    const struct capacity *capacity;
    struct charges charges;
    uint32_t region;
    double wall_ns;
    double threads;        /* that share it */
    double forks_ns;       /* wall time just outside the region, in its fork call */
    double idle_queued_ns; /* its workers', on their way to it */

    /* account_weigh() sets these. */
    double weights[DEMANDS]; /* wall time for each nanosecond of thread time */
    double useful_part;      /* of the work: less than 1 if threads are left out */
    bool is_narrow;          /* a larger team would not widen it */
};

struct ledger_entry *bookkeeper_entry(struct bookkeeper *keeper, struct ledger_key key);

enum demand demand_of(const struct account *account, const struct context *context,
                      enum cause cause);

/* Takes the threads' own time for each demand. The rest of their time is waiting. */
void account_weigh(struct account *account, const double ns[DEMANDS]);

/* What a thread did itself, in any state but a wait for its team. */
void book_own_time(const struct account *account, const struct charge *charge,
                   struct activity activity);

/* Waiting that the key's cause brought about. The key's region is the account's. */
void book_waiting(const struct account *account, struct ledger_key key, double ns);

/* Wall time that no number of threads can share. */
void book_indivisible(const struct account *account, struct ledger_key key, double ns);

/* The part of a charge that a hypervisor took. */
double stolen_part(const struct profile *profile, const struct charge *charge);

/* Of a thread's own time. Only work loses its stolen part: a wait lasts as long either way. */
double unstolen_ns(const struct profile *profile, const struct charge *charge);

/* Whether a context runs the body of a `single`, and not a task or the code that leads up to it. */
bool is_in_single(const struct profile *profile, const struct context *context);
