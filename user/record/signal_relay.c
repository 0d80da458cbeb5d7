/*
 * A signal does not say whether it was sent to one process or to its whole group. So an idle child,
 * the witness, stands in the group beside the command, with the command's user. What reaches the
 * witness has reached the command as well, and is not passed on.
 *
 *   sender                    recorder              witness   passed on
 *   kill PID                  once                  -         yes
 *   Ctrl-C, mpirun, scancel   once                  once      no
 *   timeout: PID, then group  once or twice         once      no
 *   group, with sudo in it    again through sudo    once      no
 */
#include "record/signal_relay.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/procfs.h"
#include "base/rights.h"

/* Guesses. How long a sender may take from the recorder's pid to the rest of the group... */
#define HOLD_US 20000
/* ...and how long after the witness the recorder may get the same signal, as through sudo. */
#define LATE_COPY_US 250000
#define WITNESS_PATIENCE_MS 1000
#define US_PER_MS 1000

/* The latest time that the witness saw one kind of signal. */
struct sighting {
    gint64 time_us;
    pid_t sender;
    unsigned copies_due; /* to the recorder, from the same sender */
};

struct held_signal {
    struct signalfd_siginfo signal;
    gint64 time_us;
};

struct signal_relay {
    pid_t command;
    pid_t witness;
    int reports; /* a siginfo_t for each signal of the witness's; -1 once it has gone */
    gint64 now_us;
    int stop_signal;
    GQueue held;
    struct sighting sightings[NSIG];
};

/* Under another name, so that `pkill ompbpf` does not look like a signal to the whole group. */
static void rename_witness(void)
{
    prctl(PR_SET_NAME, "signal-relay");
    strncpy(program_invocation_name, "relay", strlen(program_invocation_name));
}

G_GNUC_NORETURN static void run_witness(int reports, pid_t recorder)
{
    siginfo_t signal;
    sigset_t all;

    sigfillset(&all);
    rename_witness();
    if (!identity_become(identity_of_invoker()) || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0)
        _exit(EXIT_FAILURE);
    while (getppid() == recorder && TEMP_FAILURE_RETRY(sigwaitinfo(&all, &signal)) > 0 &&
           write(reports, &signal, sizeof(signal)) == sizeof(signal))
        continue;
    _exit(EXIT_SUCCESS);
}

struct signal_relay *signal_relay_new(pid_t command)
{
    pid_t recorder = getpid();
    int reports[2];

    if (pipe2(reports, O_CLOEXEC) != 0)
        return NULL;
    struct signal_relay relay = {.command = command, .witness = fork(), .reports = reports[0]};
    if (relay.witness == 0)
        run_witness(reports[1], recorder);
    close(reports[1]);
    if (relay.witness < 0)
        close(reports[0]);
    return relay.witness < 0 ? NULL : g_memdup2(&relay, sizeof(relay));
}

void signal_relay_free(struct signal_relay *relay)
{
    kill(relay->witness, SIGKILL);
    waitpid(relay->witness, NULL, 0);
    if (relay->reports >= 0)
        close(relay->reports);
    g_queue_clear_full(&relay->held, g_free);
    g_free(relay);
}

/* Once it is reaped, its pid may be anyone's. */
static bool is_command_alive(const struct signal_relay *relay)
{
    siginfo_t ended = {0};

    return waitid(P_PID, relay->command, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && !ended.si_pid;
}

/* sudo may have had the signal too. Once it sleeps again, its copy is among our pending signals. */
static void let_sudo_pass_it_on(void)
{
    for (int waited_us = 0; waited_us < LATE_COPY_US; waited_us += US_PER_MS) {
        g_usleep(US_PER_MS);
        g_autofree char *state = procfs_status(getppid(), "State");

        if (!state || (*state != 'R' && *state != 'D'))
            return;
    }
}

static void note_sighting(struct signal_relay *relay, const siginfo_t *signal)
{
    struct sighting *last = &relay->sightings[signal->si_signo];
    bool queues = signal->si_signo >= SIGRTMIN && relay->now_us < last->time_us + LATE_COPY_US;

    *last = (struct sighting){relay->now_us, signal->si_pid, (queues ? last->copies_due : 0) + 1};
    if (signal->si_signo < SIGRTMIN && g_getenv("SUDO_UID"))
        let_sudo_pass_it_on();
    if (is_stop_signal(signal->si_signo) || signal->si_signo == SIGCONT)
        relay->stop_signal = signal->si_signo == SIGCONT ? 0 : signal->si_signo;
    /* A command that has made a group of its own, as timeout does, would alone have led ours. */
    if (is_command_alive(relay) && getpgid(relay->command) == relay->command)
        killpg(relay->command, signal->si_signo);
}

/* Stops at the answer to catch_up(), or when nothing comes in time. */
static void read_reports(struct signal_relay *relay, int timeout_ms)
{
    struct pollfd reports = {.fd = relay->reports, .events = POLLIN};
    siginfo_t signal;

    while (relay->reports >= 0 && poll(&reports, 1, timeout_ms) > 0) {
        if (read(relay->reports, &signal, sizeof(signal)) != sizeof(signal)) {
            close(relay->reports);
            relay->reports = -1;
        } else if (signal.si_pid != getpid()) {
            note_sighting(relay, &signal);
        } else if (signal.si_signo == SIGRTMAX) {
            return;
        }
    }
}

/* The kernel hands out the highest signal last, so all others are reported before this one. */
static void catch_up(struct signal_relay *relay)
{
    siginfo_t stopped = {0};

    if (waitid(P_PID, relay->witness, &stopped, WSTOPPED | WNOHANG) == 0 && stopped.si_pid)
        kill(relay->witness, SIGCONT);
    kill(relay->witness, SIGRTMAX);
    read_reports(relay, WITNESS_PATIENCE_MS);
}

static bool has_reached_command(struct signal_relay *relay, const struct held_signal *held)
{
    int number = (int)held->signal.ssi_signo;
    pid_t sender = (pid_t)held->signal.ssi_pid;
    struct sighting *seen = &relay->sightings[number];

    if (sender == seen->sender && seen->copies_due &&
        held->time_us <= seen->time_us + LATE_COPY_US) {
        seen->copies_due--;
        return true;
    }
    /* The kernel, too, makes one of two ordinary signals that come together. */
    return number < SIGRTMIN && held->time_us <= seen->time_us;
}

/* As in the kernel, a stop cancels a SIGCONT that is still on its way, and the other way round. */
static bool is_overtaken(const struct signal_relay *relay, const struct held_signal *held)
{
    const struct sighting *seen = relay->sightings;
    int number = (int)held->signal.ssi_signo;

    if (number == SIGCONT)
        return held->time_us <= seen[SIGTSTP].time_us || held->time_us <= seen[SIGTTIN].time_us ||
               held->time_us <= seen[SIGTTOU].time_us;
    return is_stop_signal(number) && held->time_us <= seen[SIGCONT].time_us;
}

static void pass_on(struct signal_relay *relay, const struct held_signal *held)
{
    int number = (int)held->signal.ssi_signo;

    if (has_reached_command(relay, held) || is_overtaken(relay, held) || !is_command_alive(relay))
        return;
    if (held->signal.ssi_code == SI_QUEUE)
        sigqueue(relay->command, number,
                 (union sigval){.sival_ptr = GSIZE_TO_POINTER(held->signal.ssi_ptr)});
    else
        kill(relay->command, number);
}

void signal_relay_hold(struct signal_relay *relay, const struct signalfd_siginfo *signal)
{
    struct held_signal held = {*signal, relay->now_us};

    g_queue_push_tail(&relay->held, g_memdup2(&held, sizeof(held)));
}

int signal_relay_take_stop(struct signal_relay *relay)
{
    int number = relay->stop_signal;

    relay->stop_signal = 0;
    return number;
}

int signal_relay_fd(const struct signal_relay *relay)
{
    return relay->reports;
}

static gint64 next_due_us(const struct signal_relay *relay)
{
    const GList *first = relay->held.head;

    return first ? ((const struct held_signal *)first->data)->time_us + HOLD_US : G_MAXINT64;
}

int signal_relay_timeout_ms(const struct signal_relay *relay)
{
    if (!relay->held.length)
        return -1;
    return (int)(MAX(next_due_us(relay) - g_get_monotonic_time(), 0) / US_PER_MS) + 1;
}

/* The witness first: then each signal that it saw with the recorder is held with the same time. */
void signal_relay_run(struct signal_relay *relay, void (*receive)(void *), void *data)
{
    relay->now_us = g_get_monotonic_time();
    if (next_due_us(relay) <= relay->now_us)
        catch_up(relay);
    else
        read_reports(relay, 0);
    receive(data);
    while (next_due_us(relay) <= relay->now_us) {
        g_autofree struct held_signal *held = g_queue_pop_head(&relay->held);

        pass_on(relay, held);
    }
}
