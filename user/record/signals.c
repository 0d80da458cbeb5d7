#include "record/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/error.h"

/*
 * nohup is respected. An ignored SIGINT is not: shells ignore it for every background job, and a
 * script still expects `kill -INT` to end a recording.
 */
static sigset_t stop_signals(void)
{
    struct sigaction hangup;
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGQUIT);
    sigaddset(&set, SIGTERM);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&set, SIGHUP);
    return set;
}

int signals_open(GError **error)
{
    sigset_t set = stop_signals();

    /* A closed pipe or a limit on file size should fail a write, and not lose the recording. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigaddset(&set, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    int fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0)
        fail(error, "cannot watch for signals: %s", g_strerror(errno));
    return fd;
}

/* Keys signal the whole foreground group. A hang-up may reach the session's leader alone. */
static bool has_reached(const struct signalfd_siginfo *received, pid_t child)
{
    return received->ssi_code == SI_KERNEL && received->ssi_signo != SIGHUP &&
           getpgid(child) == getpgrp();
}

bool signals_take(int fd, pid_t child)
{
    struct signalfd_siginfo received;
    bool stop = false;

    while (read(fd, &received, sizeof(received)) == sizeof(received)) {
        if (received.ssi_signo == SIGCHLD)
            continue;
        stop = true;
        if (child && !has_reached(&received, child))
            kill(child, (int)received.ssi_signo);
    }
    return stop;
}

void signals_set_fatal(bool fatal)
{
    sigset_t set = stop_signals();

    pthread_sigmask(fatal ? SIG_UNBLOCK : SIG_BLOCK, &set, NULL);
}
