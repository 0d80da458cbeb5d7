/*
 * Runs a command and prints how long it took. Then it stays until its standard input ends, so that
 * the profiler above it can be measured before it exits.
 */
#include <sys/wait.h>
#include <unistd.h>

#include "truth.h"

int main(int argc, char **argv)
{
    double start = truth_now();
    pid_t child = argc > 1 ? fork() : -1;
    int status;

    if (child == 0) {
        execvp(argv[1], argv + 1);
        _exit(127);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return 1;
    truth_add("wall_s", truth_now() - start);
    truth_print();
    truth_ready();
    while (getchar() != EOF)
        continue;
    return status != 0;
}
