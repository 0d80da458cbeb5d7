#include "experiment/runner.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/format.h"
#include "base/rights.h"
#include "experiment/replayed_input.h"
#include "experiment/variables.h"
#include "record/recorder.h"
#include "sampler/prerequisites.h"
#include "store/merge/merge.h"
#include "target/launch/caller.h"
#include "target/launch/launch.h"

/* A run that is asked to end gets this long before it is killed. */
#define GRACE_NS (5.0 * NS_PER_SECOND)

struct runner {
    struct runner_options options;
    struct replayed_input *input;
    sigset_t inherited_mask;
    sighandler_t inherited_sigchld;
    int signals;
    double deadline_ns;
    unsigned runs_done;
    unsigned runs_planned;
    int stop_signal;
    char *stop_reason;
    bool *could_start; /* shared with each run's process, whose exit status is the command's */
};

/* One run, while it lasts. */
struct live_run {
    pid_t pid; /* and process group */
    double start_ns;
    double end_by_ns;
    bool was_asked_to_end;
    struct run_result result;
};

static double now_ns(void)
{
    return (double)monotonic_ns();
}

struct runner *runner_new(const struct runner_options *options, GError **error)
{
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t taken;

    if (!check_machine(&(struct sampler_choice){0}, DEFAULT_FREQUENCY_HZ, error))
        return NULL;
    if (caller_remark())
        print_warning("%s", caller_remark());

    struct runner *runner = g_new0(struct runner, 1);
    sigemptyset(&taken);
    sigaddset(&taken, SIGCHLD);
    sigaddset(&taken, SIGPIPE);
    for (size_t i = 0; i < G_N_ELEMENTS(stopping); i++) {
        struct sigaction action;

        if (sigaction(stopping[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&taken, stopping[i]);
    }
    sigprocmask(SIG_BLOCK, &taken, &runner->inherited_mask);
    runner->inherited_sigchld = signal(SIGCHLD, SIG_DFL);
    runner->options = *options;
    runner->input = replayed_input_new();
    runner->signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
    runner->deadline_ns =
        options->budget_seconds ? now_ns() + options->budget_seconds * NS_PER_SECOND : INFINITY;
    runner->could_start =
        mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (runner->signals >= 0 && runner->could_start != MAP_FAILED)
        return runner;
    fail(error, "cannot start %s: %s", options->command[0], g_strerror(errno));
    runner_close(runner);
    return NULL;
}

static void stop(struct runner *runner, const char *reason)
{
    runner->stop_reason = runner->stop_reason ?: g_strdup(reason);
}

/* Returns the last that asks to stop, or 0. */
static int take_signals(struct runner *runner)
{
    struct signalfd_siginfo taken;
    int stopping = 0;

    while (read(runner->signals, &taken, sizeof(taken)) > 0) {
        if (taken.ssi_signo == SIGCHLD || taken.ssi_signo == SIGPIPE)
            continue;
        runner->stop_signal = stopping = (int)taken.ssi_signo;
        stop(runner, "The runs were interrupted.");
    }
    return stopping;
}

int runner_close(struct runner *runner)
{
    take_signals(runner);

    int stop_signal = runner->stop_signal;
    sigprocmask(SIG_SETMASK, &runner->inherited_mask, NULL);
    munmap(runner->could_start, sizeof(bool));
    close(runner->signals);
    replayed_input_free(runner->input);
    g_free(runner->stop_reason);
    g_free(runner);
    return stop_signal;
}

const char *runner_stop_reason(const struct runner *runner)
{
    return runner->stop_reason;
}

double runner_time_left_ns(const struct runner *runner)
{
    return runner->deadline_ns - now_ns();
}

void runner_announce(struct runner *runner, unsigned runs, double ns_each)
{
    double ns = CLAMP(runner_time_left_ns(runner), 0, runs * ns_each);

    runner->runs_planned = runner->runs_done + runs;
    if (ns_each)
        print_warning("up to %u more run%s, in about %s", runs, runs == 1 ? "" : "s",
                      format_duration((uint64_t)ns).text);
    else
        print_warning("running %s up to %u times; the first run shows how long that takes",
                      runner->options.command[0], runs);
}

/* In a process group of its own, a run can be ended with all that it has started. */
G_GNUC_NORETURN static void become_run(struct runner *runner, const struct run_order *order,
                                       int input)
{
    g_autoptr(GError) error = NULL;
    struct ending ending = {0};

    setpgid(0, 0);
    replayed_input_end(runner->input);
    dup2(input, STDIN_FILENO);
    if (runner->options.output_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    signal(SIGCHLD, runner->inherited_sigchld);
    sigprocmask(SIG_SETMASK, &runner->inherited_mask, NULL);
    caller_change_environment(order->settings);

    char **command = command_with_threads(runner->options.command, NULL);
    struct record_request request = {.output = order->profile,
                                     .collector.frequency_hz = DEFAULT_FREQUENCY_HZ,
                                     .shim = SHIM_PLAIN,
                                     .command = command,
                                     .is_quiet = true};
    if (!order->profile) {
        launch_in_place(command, caller_environment(), &error);
        print_failure(error);
    } else if (recorder_run(&request, &ending) &&
               !(ending.kind == ENDING_EXIT && ending.code >= LAUNCH_CANNOT_RUN &&
                 ending.code <= LAUNCH_NOT_FOUND)) {
        _exit(launch_end_alike(ending));
    }
    *runner->could_start = false;
    _exit(EXIT_FAILURE);
}

static void ask_to_end(struct live_run *run, int signal_number, enum run_outcome outcome)
{
    kill(-run->pid, signal_number);
    kill(-run->pid, SIGCONT);
    run->result.outcome = MAX(run->result.outcome, outcome);
    run->end_by_ns = now_ns() + GRACE_NS;
    run->was_asked_to_end = true;
}

static void attend(struct runner *runner, struct live_run *run)
{
    struct pollfd awaited[] = {{.fd = runner->signals, .events = POLLIN},
                               replayed_input_awaited(runner->input)};
    g_autoptr(GError) error = NULL;

    poll(awaited, G_N_ELEMENTS(awaited),
         (int)CLAMP(ceil((run->end_by_ns - now_ns()) / NS_PER_MS), 0, G_MAXINT));
    if (awaited[1].revents && !replayed_input_feed(runner->input, &error)) {
        print_failure(error);
        stop(runner, "The input was too large.");
        replayed_input_end(runner->input);
        ask_to_end(run, SIGTERM, RUN_ABANDONED);
    }

    int stopping = take_signals(runner);
    if (stopping)
        ask_to_end(run, stopping, RUN_ABANDONED);
    if (now_ns() < run->end_by_ns)
        return;
    if (runner_time_left_ns(runner) <= 0)
        stop(runner, "The time budget ran out.");
    ask_to_end(run, run->was_asked_to_end ? SIGKILL : SIGTERM,
               runner->stop_reason ? RUN_ABANDONED : RUN_TOO_SLOW);
}

/* Returns its wait status. */
static int await_run(struct runner *runner, struct live_run *run)
{
    int status = 0;

    for (;; attend(runner, run)) {
        pid_t changed = waitpid(run->pid, &status, WNOHANG | WUNTRACED);

        if (changed && !WIFSTOPPED(status))
            return status;
        if (changed && (WSTOPSIG(status) == SIGTTIN || WSTOPSIG(status) == SIGTTOU)) {
            stop(runner, "The command uses the terminal, so its runs cannot be repeated alike.");
            ask_to_end(run, SIGTERM, RUN_ABANDONED);
        }
    }
}

static void judge(struct runner *runner, struct run_result *result, struct ending ending)
{
    if (!*runner->could_start) {
        stop(runner, "The command could not be run.");
        result->outcome = RUN_ABANDONED;
    }
    if (result->outcome != RUN_SUCCEEDED || !ending_is_failure(ending))
        return;
    result->outcome = RUN_FAILED;
    if (ending.kind == ENDING_EXIT)
        g_snprintf(result->failure, sizeof(result->failure), "exited with status %d", ending.code);
    else
        g_snprintf(result->failure, sizeof(result->failure), "was ended by signal %d (%s)",
                   ending.code, strsignal(ending.code));
}

static void report(struct runner *runner, const struct run_order *order,
                   const struct run_result *result)
{
    g_autofree char *settings = settings_text(order->settings);
    const char *endings[] = {"", ", and ", ", and was ended as too slow", ", and was abandoned"};

    runner->runs_done++;
    print_warning("run %u of %u (%s) took %s%s%s", runner->runs_done,
                  MAX(runner->runs_planned, runner->runs_done), *settings ? settings : "unchanged",
                  format_duration((uint64_t)result->wall_ns).text, endings[result->outcome],
                  result->failure);
}

struct run_result runner_run(struct runner *runner, const struct run_order *order)
{
    g_autoptr(GError) error = NULL;
    struct live_run run = {0};

    take_signals(runner);
    if (runner_time_left_ns(runner) <= order->expected_ns)
        stop(runner, "The time budget ran out.");

    int input = runner->stop_reason ? -1 : replayed_input_begin(runner->input, &error);
    *runner->could_start = true;
    run.start_ns = now_ns();
    run.end_by_ns =
        MIN(runner->deadline_ns, order->most_ns ? run.start_ns + order->most_ns : INFINITY);
    run.pid = input < 0 ? -1 : fork();
    if (run.pid == 0)
        become_run(runner, order, input);
    if (run.pid < 0)
        stop(runner, error ? error->message : "No process could be started.");
    if (input >= 0)
        close(input);
    if (run.pid < 0)
        return (struct run_result){.outcome = RUN_ABANDONED};
    setpgid(run.pid, run.pid);

    int status = await_run(runner, &run);
    run.result.wall_ns = now_ns() - run.start_ns;
    replayed_input_end(runner->input);
    judge(runner, &run.result, ending_of_wait_status(status));
    report(runner, order, &run.result);
    return run.result;
}

struct profile *read_recorded_run(const char *path, GError **error)
{
    identity_enter(identity_of_invoker());
    struct profile *profile = profiles_read((const char *[]){path, NULL}, error);
    identity_leave();
    return profile;
}

void shuffle(unsigned *order, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        unsigned other = g_random_int_range(0, (int)i + 1);

        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
}
