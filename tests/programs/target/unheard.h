#pragma once

#include <signal.h>
#include <unistd.h>

/* Runs the statement that follows while the recorder, which is the parent, is stopped. */
#define UNHEARD()                                                    \
    for (int unheard_over = kill(getppid(), SIGSTOP); !unheard_over; \
         unheard_over = 1, kill(getppid(), SIGCONT))
