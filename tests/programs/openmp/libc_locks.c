/*
 * Waits for libc's own locks, and waits that are none of those. Each is a region of its own. With
 * an argument, it first waits for a line of input.
 */
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>

#include "truth.h"

#define PHASE_SECONDS 0.15
#define PAGE_BYTES 4096UL

static sem_t is_held;
static char *trap;

NOINLINE static void culprit(void)
{
    sem_post(&is_held);
    BURN(PHASE_SECONDS);
}

NOINLINE static void bystander(void)
{
    truth_sleep(PHASE_SECONDS);
    KEEP_FRAME();
}

static ssize_t write_slowly(void *unused __attribute__((unused)), const char *text, size_t size)
{
    if (*text == 's')
        culprit();
    return (ssize_t)size;
}

NOINLINE static void shared_stream(FILE *stream, bool is_locked_by_hand)
{
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 2) {
        bystander();
    } else if (omp_get_thread_num() == 1) {
        sem_wait(&is_held);
        TIMED("shared_stream")
        fputc('.', stream); /* the waiter */
    } else if (is_locked_by_hand) {
        flockfile(stream); /* one holder */
        culprit();
        funlockfile(stream);
    } else {
        fwrite("slow", 1, 4, stream); /* another holder */
        KEEP_FRAME();
    }
}

static void on_trap(int number __attribute__((unused)))
{
    culprit();
    mprotect(trap, PAGE_BYTES, PROT_READ | PROT_WRITE);
}

/* The first thread is held up inside libc, with the lock, as it touches the page of the trap. */
#define TRAPPED(name, holding, waiting)                                  \
    NOINLINE static void name(void *block)                               \
    {                                                                    \
        mprotect(trap, PAGE_BYTES, PROT_NONE);                           \
        _Pragma("omp parallel num_threads(2)") if (omp_get_thread_num()) \
        {                                                                \
            sem_wait(&is_held);                                          \
            TIMED(#name)(waiting);                                       \
        }                                                                \
        else                                                             \
        {                                                                \
            (holding);                                                   \
            KEEP_FRAME();                                                \
        }                                                                \
        free(block);                                                     \
    }

static void *volatile allocated;
TRAPPED(held_rand, rand(), rand()) /* NOLINT */
TRAPPED(held_malloc, block = realloc(block, 24 * PAGE_BYTES), allocated = malloc(PAGE_BYTES))

/* The block that follows keeps realloc() from growing this one in place. */
static void hold_locks(void)
{
    char *block = malloc(3 * PAGE_BYTES);

    allocated = malloc(3 * PAGE_BYTES);
    trap = block + PAGE_BYTES - (uintptr_t)block % PAGE_BYTES;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_trap}, NULL);

    char *usual_state = initstate(1, trap, 128);
    held_rand(NULL);
    setstate(usual_state);
    held_malloc(block);
}

NOINLINE static void random_numbers(void)
{
#pragma omp parallel num_threads(2)
    for (double end = truth_now() + PHASE_SECONDS; truth_now() < end;) {
        for (int i = 0; i < 100; i++)
            rand(); /* NOLINT: draws */
    }
}

NOINLINE static void allocations(void)
{
#pragma omp parallel num_threads(2)
    for (double end = truth_now() + PHASE_SECONDS; truth_now() < end;) {
        for (int i = 0; i < 100; i++) {
            void *volatile block = malloc(4096);

            free(block);
        }
    }
}

static void *nap(void *unused)
{
    truth_sleep(PHASE_SECONDS / 3);
    return unused;
}

NOINLINE static void other_waits(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    struct timespec end;
    pthread_t thread;

    pthread_create(&thread, NULL, nap, NULL);
    pthread_join(thread, NULL);
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_nsec += 50000000;
    end.tv_sec += end.tv_nsec / 1000000000;
    end.tv_nsec %= 1000000000;
    pthread_mutex_lock(&mutex);
    pthread_cond_timedwait(&never, &mutex, &end);
    pthread_mutex_unlock(&mutex);
    KEEP_FRAME();
}

int main(int argc, char **argv __attribute__((unused)))
{
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_slowly});

    setbuf(stream, NULL);
    sem_init(&is_held, 0, 0);
    if (argc > 1)
        truth_await_line();
    hold_locks();
    random_numbers();
    allocations();
    shared_stream(stream, false);
    shared_stream(stream, true);
    other_waits();
    truth_print();
}
