#include "record/signals.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/side_thread.h"
#include "record/signal_relay.h"
#include "target/launch/launch.h"

#define FATAL_DELAY_MS 1000

struct signals {
    pid_t command;
    int received; /* a signalfd */
    int news;     /* an eventfd, to the main thread */
    int closing;  /* an eventfd, from it */
    pthread_t thread;
    sem_t started;
    int start_error;
    atomic_bool asked_to_end;
    atomic_bool is_fatal;

    /* The thread's own. */
    struct signal_relay *relay; /* NULL without a command */
    int stop_signal;            /* the last one, until a SIGCONT */
    int fatal_signal;
};

static bool is_ignored(int number)
{
    struct sigaction action;

    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/*
 * nohup is respected. Shells have every background job ignore the terminal's keys, and yet a script
 * expects `kill -INT` to end a recording.
 */
static bool asks_to_end(const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;

    if (number == SIGINT || number == SIGQUIT)
        return signal->ssi_code != SI_KERNEL || !is_ignored(number);
    return number == SIGTERM || (number == SIGHUP && !is_ignored(number));
}

/* What the kernel says of our own children and CPU time. */
static bool is_about_recorder(const struct signalfd_siginfo *signal)
{
    return signal->ssi_code > 0 && (signal->ssi_signo == SIGCHLD || signal->ssi_signo == SIGXCPU);
}

static void receive(void *data)
{
    struct signals *signals = data;
    struct signalfd_siginfo signal;

    while (read(signals->received, &signal, sizeof(signal)) == sizeof(signal)) {
        int number = (int)signal.ssi_signo;

        if (asks_to_end(&signal)) {
            signals->fatal_signal = signals->is_fatal ? number : 0;
            signals->asked_to_end = true;
        }
        if (is_stop_signal(number) || number == SIGCONT)
            signals->stop_signal = number == SIGCONT ? 0 : number;
        if (signals->relay && !is_about_recorder(&signal))
            signal_relay_hold(signals->relay, &signal);
        eventfd_write(signals->news, 1);
    }
}

static bool should_stop(const struct signals *signals)
{
    siginfo_t stopped = {0};

    if (!signals->command)
        return !is_ignored(signals->stop_signal);
    return waitid(P_PID, signals->command, &stopped, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           stopped.si_pid;
}

/*
 * The caller sees its job stop only if we do. We go after the command, which may first have a
 * terminal to restore, or may not stop at all. Our signal is pending before the last look at the
 * command, so that a SIGCONT from then on cancels it.
 */
static void stop_with_command(struct signals *signals)
{
    int number = signals->stop_signal;
    sigset_t set;

    signals->stop_signal = 0;
    sigemptyset(&set);
    sigaddset(&set, number);
    raise(number);
    if (!signals->command || should_stop(signals)) {
        sighandler_t inherited = signal(number, SIG_DFL);

        pthread_sigmask(SIG_UNBLOCK, &set, NULL);
        pthread_sigmask(SIG_BLOCK, &set, NULL);
        signal(number, inherited);
    } else {
        sigtimedwait(&set, NULL, &(struct timespec){0});
    }
}

/* Returns false when it is time to close. */
static bool take_next(struct signals *signals)
{
    struct signal_relay *relay = signals->relay;
    int relay_ms = relay ? signal_relay_timeout_ms(relay) : -1;
    struct pollfd waits[] = {
        {.fd = signals->closing, .events = POLLIN},
        {.fd = signals->received, .events = POLLIN},
        {.fd = relay ? signal_relay_fd(relay) : -1, .events = POLLIN},
    };

    if (relay)
        signals->stop_signal = signal_relay_take_stop(relay) ?: signals->stop_signal;
    if (relay_ms < 0 && signals->stop_signal && should_stop(signals))
        stop_with_command(signals);
    int timeout_ms = relay_ms < 0 && signals->fatal_signal ? FATAL_DELAY_MS : relay_ms;
    if (poll(waits, G_N_ELEMENTS(waits), timeout_ms) == 0 && relay_ms < 0) {
        if (signals->is_fatal)
            _exit(launch_end_alike((struct ending){ENDING_SIGNAL, signals->fatal_signal}));
        signals->fatal_signal = 0;
    }
    if (relay)
        signal_relay_run(relay, receive, signals);
    else
        receive(signals);
    return !waits[0].revents;
}

static void *take_all(void *data)
{
    struct signals *signals = data;

    signals->relay = signals->command ? signal_relay_new(signals->command) : NULL;
    signals->start_error = signals->command && !signals->relay ? errno : 0;
    sem_post(&signals->started);
    while (take_next(signals))
        continue;
    g_clear_pointer(&signals->relay, signal_relay_free);
    return NULL;
}

struct signals *signals_open(pid_t command, GError **error)
{
    struct signals *signals = g_new0(struct signals, 1);
    sigset_t all;

    /* A closed pipe or a limit on file size now fails a write, and does not lose the recording. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    signals->command = command;
    signals->received = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
    signals->news = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    signals->closing = eventfd(0, EFD_CLOEXEC);
    sem_init(&signals->started, 0, 0);

    int failure = signals->received < 0 || signals->news < 0 || signals->closing < 0
                      ? errno
                      : side_thread_start(&signals->thread, take_all, signals);
    if (!failure) {
        TEMP_FAILURE_RETRY(sem_wait(&signals->started));
        failure = signals->start_error;
    }
    if (!failure)
        return signals;
    fail(error, "cannot watch for signals: %s", g_strerror(failure));
    signals_close(signals);
    return NULL;
}

void signals_close(struct signals *signals)
{
    eventfd_write(signals->closing, 1);
    if (signals->thread)
        pthread_join(signals->thread, NULL);
    close(signals->received);
    close(signals->news);
    close(signals->closing);
    g_free(signals);
}

int signals_fd(const struct signals *signals)
{
    return signals->news;
}

bool signals_take(struct signals *signals)
{
    eventfd_t count;

    eventfd_read(signals->news, &count);
    return signals->asked_to_end;
}

void signals_set_fatal(struct signals *signals, bool fatal)
{
    signals->is_fatal = fatal;
}
