/* lopsided.h in the ways that processes and threads are born, move and die. Arguments: way,
 * seconds. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lopsided.h"

static char **arguments;
static double seconds;

static NOINLINE void in_parent(void)
{
    TIMED("parent") COMPUTE(30 * LOPSIDED_UNIT);
}

static NOINLINE void in_child(void)
{
    lopsided(seconds);
    printf("truth child %d\n", getpid());
    truth_print();
    _exit(0);
}

static NOINLINE void in_twin(void)
{
    TIMED("twin") COMPUTE(30 * LOPSIDED_UNIT);
    printf("truth twin-pid %d\n", getpid());
    truth_print();
    _exit(0);
}

static pid_t run_child(void (*function)(void))
{
    pid_t child = fork();

    if (child == 0)
        function();
    waitpid(child, NULL, 0);
    return child;
}

static void use_a_team(void)
{
#pragma omp parallel num_threads(2) /* the parent's region */
    COMPUTE(8 * LOPSIDED_UNIT);
}

static void fork_a_child(void)
{
    run_child(in_child);
    in_parent();
    truth_print();
}

/* Only for a pid namespace of its own. */
static void reuse_a_pid(void)
{
    pid_t first = run_child(in_twin);
    int fd = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);

    if (getpid() > 100 || dprintf(fd, "%d", first - 1) < 0 || close(fd))
        abort();
    run_child(in_child);
}

static void *outlive_main(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    if (arguments[3])
        truth_await_line();
    lopsided(seconds);
    truth_print();
    exit(0);
}

static NOINLINE void after_moving(void)
{
    cpu_set_t cpu;

    truth_await_line();
    CPU_ZERO(&cpu);
    CPU_SET(strtol(arguments[3], NULL, 10), &cpu);
    sched_setaffinity(0, sizeof(cpu), &cpu);
    lopsided(seconds);
    truth_print();
}

static void *become_another(void *unused)
{
    execv(arguments[3], arguments + 3);
    return unused;
}

int main(int argc, char **argv)
{
    static pthread_t main_thread;
    pthread_t thread;

    arguments = argv;
    seconds = truth_argument(argc, argv, 2, 0.2);
    main_thread = pthread_self();
    if (strcmp(argv[1], "fork") == 0) {
        fork_a_child();
    } else if (strcmp(argv[1], "team-then-fork") == 0) {
        use_a_team();
        fork_a_child();
    } else if (strcmp(argv[1], "reuse") == 0) {
        reuse_a_pid();
    } else if (strcmp(argv[1], "move") == 0) {
        after_moving();
    } else if (strcmp(argv[1], "main-exits") == 0) {
        pthread_create(&thread, NULL, outlive_main, &main_thread);
        pthread_exit(NULL);
    } else {
        use_a_team();
        /* The plain shim's table goes with the program, so the recorder needs time to open it. */
        BURN(seconds);
        pthread_create(&thread, NULL, become_another, NULL);
        pause();
    }
    return 0;
}
