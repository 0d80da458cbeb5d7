/* Takes signal after signal at one instruction: the one that follows its own system call. */
#include <signal.h>
#include <unistd.h>

#include "truth.h"

static void ignore(int number __attribute__((unused)))
{
}

static NOINLINE void signal_self(pid_t self)
{
    for (int i = 0; i < 100; i++)
        kill(self, SIGUSR1);
    KEEP_FRAME();
}

int main(void)
{
    double end = truth_now() + 0.4;

    signal(SIGUSR1, ignore);
    while (truth_now() < end)
        signal_self(getpid());
    return 0;
}
