/* Checks what the shim publishes at known points of one scenario, and prints "ok" if all holds. */
#include <omp.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "own_table.h"
#include "truth.h"

#define CHECK(condition)                                            \
    if (!(condition)) {                                             \
        fprintf(stderr, "line %d: not %s\n", __LINE__, #condition); \
        _exit(1);                                                   \
    }

/* For what another thread is about to do. */
#define AWAIT(condition)                                      \
    for (double deadline = truth_now() + 10; !(condition);) { \
        CHECK(truth_now() < deadline || (condition));         \
        truth_sleep(1e-4);                                    \
    }

typedef volatile struct table_thread *slot_t;

static struct table_header *table;
static slot_t volatile team[2];

static void meet(void)
{
#pragma omp parallel num_threads(2)
    team[omp_get_thread_num()] = own_slot(table);
}

static __u64 most_calls(void)
{
    struct table_region *rows = (void *)((char *)table + TABLE_REGIONS_OFFSET);
    __u64 most = 0;

    for (__u32 i = 0; i < TABLE_REGION_COUNT; i++)
        most = rows[i].calls > most ? rows[i].calls : most;
    return most;
}

static int count_role(enum table_role role)
{
    int count = 0;

    for (__u32 i = 0; i < TABLE_SLOT_COUNT; i++)
        count += slot_number(table, i)->status.role == role;
    return count;
}

NOINLINE static void check_one_region(void)
{
    __u64 previous = team[1]->joined_id;

#pragma omp parallel num_threads(2)
    {
        slot_t own = own_slot(table);

        CHECK(own->tid == (__u32)syscall(SYS_gettid) && own->status.state == TABLE_STATE_WORK);
        CHECK(own->thread_num == (__u32)omp_get_thread_num() && own->team_size == 2);
        CHECK(own->parallel_id == team[0]->open[0] && own->parallel_id != previous);
        CHECK(own->region_address && own->region_address == team[0]->region_address);
        if (own == team[0])
            AWAIT(team[1]->status.state == TABLE_STATE_BARRIER &&
                  team[1]->joined_id == own->parallel_id);
    }
    KEEP_FRAME();
}

static void regions(void)
{
    for (int i = 0; i < 50; i++)
        check_one_region();
    CHECK(most_calls() == 50);
    CHECK(team[0]->status.role == TABLE_ROLE_PRIMARY && team[1]->status.role == TABLE_ROLE_WORKER);
    CHECK(team[0]->status.open_count == 0 && team[0]->parallel_id == 0);
    CHECK(team[0]->status.state == TABLE_STATE_WORK && team[1]->opener_tid == team[0]->tid);
}

static void descend(int levels)
{
    slot_t own = own_slot(table);
    struct table_thread before = *own;

    if (levels == 0)
        return;
#pragma omp parallel num_threads(1)
    {
        CHECK(own->status.open_count == before.status.open_count + 1);
        CHECK(own->team_size == 1);
        descend(levels - 1);
    }
    CHECK(own->status.word == before.status.word && own->parallel_id == before.parallel_id);
    CHECK(own->team_size == before.team_size && own->region_address == before.region_address);
}

static void nesting(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
        slot_t opener = own_slot(table);

        descend(40);
#pragma omp parallel num_threads(3)
        {
            slot_t own = own_slot(table);

            CHECK(own->team_size == 3);
            CHECK(own->parallel_id == opener->open[opener->status.open_count - 1]);
            CHECK(own == opener || own->opener_tid == opener->tid);
        }
        CHECK(opener->team_size == 2 && opener->thread_num == (__u32)omp_get_thread_num());
    }
}

static void tasks(void)
{
    static volatile int parts_run;

#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp task untied
        {
            CHECK(own_slot(table) == team[1] && team[1]->status.state == TABLE_STATE_WORK);
            parts_run++;
#pragma omp taskyield
            CHECK(team[1]->status.state == TABLE_STATE_WORK);
            parts_run++;
        }
        AWAIT(parts_run == 2 && team[1]->status.state == TABLE_STATE_BARRIER);
#pragma omp task
        {
            parts_run++;
            AWAIT(team[0]->status.state == TABLE_STATE_TASKWAIT);
        }
        AWAIT(parts_run == 3);
#pragma omp taskwait
        CHECK(team[0]->status.state == TABLE_STATE_WORK);
    }
}

static void check_depth(int depth)
{
    slot_t own = own_slot(table);

    CHECK(own->status.state == TABLE_STATE_WORK && own->region_address);
    CHECK(own->status.open_count + (own->status.role == TABLE_ROLE_WORKER) == depth);
}

static void teams(void)
{
#pragma omp teams num_teams(2) thread_limit(1)
    {
        check_depth(1);
#pragma omp parallel
        check_depth(2);
        check_depth(1);
    }
    CHECK(team[0]->status.open_count == 0 && team[0]->parallel_id == 0);
    for (__u32 i = 0; i < TABLE_SLOT_COUNT; i++)
        AWAIT(slot_number(table, i)->status.open_count == 0);
    meet();
    check_one_region();
}

static void locks(void)
{
    static volatile bool tested;
    omp_nest_lock_t nested;
    omp_lock_t lock;

    omp_init_lock(&lock);
    omp_init_nest_lock(&nested);
    omp_set_lock(&lock);
    omp_set_nest_lock(&nested);
    omp_set_nest_lock(&nested);
    omp_unset_nest_lock(&nested);
    CHECK(team[0]->status.held_count == 2 && !team[0]->status.awaits_lock);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        CHECK(!omp_test_lock(&lock) && !team[1]->status.awaits_lock);
        CHECK(!omp_test_nest_lock(&nested) && !team[1]->status.awaits_lock);
        tested = true;
        omp_set_lock(&lock);
        CHECK(team[1]->held[0].address == (__u64)&lock && team[1]->held[0].site);
        omp_unset_lock(&lock);
    } else {
        AWAIT(tested && team[1]->status.awaits_lock);
        CHECK(team[1]->awaited.address == (__u64)&lock && team[1]->awaited.kind == TABLE_LOCK_OMP);
        omp_unset_lock(&lock);
        omp_unset_nest_lock(&nested);
    }
    CHECK(team[0]->status.held_count == 0 && team[1]->status.held_count == 0);
}

static void helpers(void)
{
#pragma omp target nowait
    KEEP_FRAME();
#pragma omp taskwait
    AWAIT(count_role(TABLE_ROLE_HELPER) == 8);
    CHECK(count_role(TABLE_ROLE_PRIMARY) == 1 && count_role(TABLE_ROLE_WORKER) == 1);
    for (__u32 i = 0; i < TABLE_SLOT_COUNT; i++) {
        slot_t slot = slot_number(table, i);

        AWAIT(slot->status.role != TABLE_ROLE_HELPER || slot->status.state == TABLE_STATE_IDLE);
    }
}

static void forking(void)
{
    int status = 1;

    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    if (fork() == 0) {
        table = own_table();
        CHECK(table && table->address == (__u64)table && table->features & TABLE_HAS_OMPT);
        CHECK(most_calls() == 0);
        meet();
        regions();
        _exit(0);
    }
    wait(&status);
    CHECK(status == 0 && most_calls() == 1 && team[0]->tid == (__u32)syscall(SYS_gettid));
}

static void pausing(void)
{
    omp_pause_resource_all(omp_pause_hard);
    meet();
    for (__u32 i = 0; i < TABLE_SLOT_COUNT; i++)
        CHECK(slot_number(table, i)->status.state == TABLE_STATE_NONE);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"regions", regions}, {"nesting", nesting}, {"tasks", tasks},     {"teams", teams},
        {"locks", locks},     {"helpers", helpers}, {"forking", forking}, {"pausing", pausing},
    };

    CHECK(argc == 2 && omp_get_max_threads() > 0);
    table = own_table();
    CHECK(table && table->magic == TABLE_MAGIC && table->features & TABLE_HAS_OMPT);
    meet();
    for (size_t i = 0; i < sizeof(scenarios) / sizeof(*scenarios); i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            puts("ok");
        }
    }
    return 0;
}
