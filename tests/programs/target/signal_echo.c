/* Prints each signal that it gets, until its input ends. Signals in its arguments keep their
 * effect. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void echo(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;

    (void)context;
    /* Safe here, as the main flow is only ever in read(). */
    dprintf(STDOUT_FILENO, "got %d %d\n", number, info->si_code == SI_QUEUE ? info->si_int : 0);
    errno = saved_errno;
}

int main(int argc, char **argv)
{
    struct sigaction action = {.sa_sigaction = echo, .sa_flags = SA_SIGINFO | SA_RESTART};
    char byte;

    sigfillset(&action.sa_mask);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &action, NULL);
    for (int i = 1; i < argc; i++)
        signal((int)strtol(argv[i], NULL, 10), SIG_DFL);
    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;
    return 0;
}
