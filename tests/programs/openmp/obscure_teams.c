/* Teams that are hard to see or to count. The first argument names one; it times its own parts. */
#include <omp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "truth.h"

#define ROUNDS 20
#define UNIT 0.005
#define COROUTINE_STACK_BYTES (256 << 10)

typedef void function(void);
static void (*call_through_generated_code)(function *);

NOINLINE static void work(void)
{
    TIMED("work")
    BURN(4 * UNIT);
}

NOINLINE static void fork_through_generated_code(void)
{
#pragma omp parallel num_threads(2)
    {
        call_through_generated_code(work);
        KEEP_FRAME();
    }
    KEEP_FRAME();
}

/* As numba does: generated code opens the region, and generated code is its body. */
static void generated(void)
{
    static const unsigned char code[] = {
        0x55, 0x31, 0xed,       /* push %rbp; xor %ebp, %ebp */
        0x48, 0x83, 0xec, 0x40, /* sub $64, %rsp */
        0xff, 0xd7,             /* call *%rdi */
        0x48, 0x83, 0xc4, 0x40, /* add $64, %rsp */
        0x5d, 0xc3,             /* pop %rbp; ret */
    };
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memcpy(page, code, sizeof(code));
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    call_through_generated_code = (void (*)(function *))page;
    for (int i = 0; i < ROUNDS; i++)
        TIMED("parallel") call_through_generated_code(fork_through_generated_code);
}

static void work_at_length(void)
{
    for (int i = 0; i < ROUNDS; i++)
        work();
}

/* No stack leads back to the region. */
static void coroutines(void)
{
    TIMED("parallel")
#pragma omp parallel num_threads(2)
    {
        ucontext_t caller;
        ucontext_t coroutine;

        getcontext(&coroutine);
        coroutine.uc_stack = (stack_t){malloc(COROUTINE_STACK_BYTES), 0, COROUTINE_STACK_BYTES};
        coroutine.uc_link = &caller;
        makecontext(&coroutine, work_at_length, 0);
        swapcontext(&caller, &coroutine);
        free(coroutine.uc_stack.ss_sp);
    }
}

/* With gcc its fork is a tail call, and the primary thread runs the task at the join. */
NOINLINE static void tail_fork(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
#pragma omp task
        work();
        BURN(UNIT);
#pragma omp taskwait
    }
}

static void behind_pointer(void)
{
    function *volatile fork = tail_fork;

    for (int i = 0; i < ROUNDS; i++)
        TIMED("parallel") fork();
}

/* libgomp starts new threads for each nested region. */
static void nested(void)
{
    volatile int jobs = 1;

    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(jobs)
    for (int i = 0; i < 5 * ROUNDS; i++) {
#pragma omp parallel num_threads(2) /* inner */
        TIMED("work")
        BURN(omp_get_thread_num() ? UNIT / 100 : UNIT);
    }
}

static void late_team(void)
{
    TIMED("work")
    BURN(4 * ROUNDS * UNIT);
#pragma omp parallel num_threads(2)
    work_at_length();
}

static void *stand_by(void *unused)
{
    pause();
    return unused;
}

static void crossed_locks(void)
{
    omp_lock_t locks[2];
    pthread_t bystander;

    pthread_create(&bystander, NULL, stand_by, NULL);
    omp_init_lock(&locks[0]);
    omp_init_lock(&locks[1]);
#pragma omp parallel num_threads(2)
    {
        omp_set_lock(&locks[omp_get_thread_num()]);
#pragma omp barrier
#pragma omp master
        truth_ready();
        omp_set_lock(&locks[1 - omp_get_thread_num()]); /* stuck */
        KEEP_FRAME();
    }
}

/* No deadlock: the holder sleeps. */
static void long_hold(void)
{
#pragma omp parallel num_threads(2)
#pragma omp critical
    {
        truth_ready();
        pause();
    }
}

static void *release_late(void *lock)
{
    usleep(300000);
    omp_unset_lock(lock);
    return NULL;
}

/* No deadlock: a thread outside the team releases the lock, and the program ends at once. */
static void outside_holder(void)
{
    omp_lock_t lock;
    pthread_t holder;

    omp_init_lock(&lock);
    omp_set_lock(&lock);
    pthread_create(&holder, NULL, release_late, &lock);
#pragma omp parallel num_threads(2)
    {
        omp_set_lock(&lock);
        omp_unset_lock(&lock);
    }
    pthread_join(holder, NULL);
}

static omp_lock_t outside_lock;
static volatile bool is_held_outside;

static void *hold_for_ever(void *is_busy)
{
    omp_set_lock(&outside_lock);
    is_held_outside = true;
    if (is_busy)
        BURN(1000);
    else
        pause();
    omp_unset_lock(&outside_lock);
    return NULL;
}

/* No deadlock: a thread outside the team still has the lock when the recording ends. */
static void wait_for_outsider(void *is_busy)
{
    pthread_t holder;

    omp_init_lock(&outside_lock);
    pthread_create(&holder, NULL, hold_for_ever, is_busy);
    while (!is_held_outside)
        usleep(1000);
#pragma omp parallel num_threads(2)
    {
#pragma omp master
        truth_ready();
        omp_set_lock(&outside_lock);
        KEEP_FRAME();
    }
}

static void busy_outsider(void)
{
    wait_for_outsider("busy");
}

static void sleeping_outsider(void)
{
    wait_for_outsider(NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        function *run;
    } cases[] = {
        {"generated", generated},           {"coroutines", coroutines},
        {"behind_pointer", behind_pointer}, {"nested", nested},
        {"late_team", late_team},           {"crossed_locks", crossed_locks},
        {"long_hold", long_hold},           {"outside_holder", outside_holder},
        {"busy_outsider", busy_outsider},   {"sleeping_outsider", sleeping_outsider},
    };

    /* The runtime starts at its first call, which is no part of a region. */
    truth_add("threads", omp_get_max_threads());
    for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(*cases); i++) {
        if (strcmp(argv[1], cases[i].name) == 0)
            TIMED("wall") cases[i].run();
    }
    truth_print();
    return 0;
}
