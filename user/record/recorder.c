#include "record/recorder.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/format.h"
#include "profile/locks.h"
#include "record/output_name.h"
#include "record/recording_summary.h"
#include "record/signals.h"
#include "record/status_line.h"
#include "sampler/prerequisites.h"
#include "store/job_folder.h"
#include "store/store.h"
#include "target/launch/caller.h"
#include "target/launch/launch.h"
#include "target/mpi_rank.h"
#include "target/tables/handover.h"

/* With the time that a tick takes to close, a crash loses less than a second. */
#define COMMIT_INTERVAL_US 600000
#define SHORTEST_COMMIT_INTERVAL_US 100000
#define US_PER_MS 1000
/* A command that ends this soon after the recording, as from Ctrl-C, needs no comment. */
#define DYING_TIME_MS 200

struct recorder {
    const struct record_request *request;
    struct collector_options sampling;
    struct profile *profile;
    struct launch *launch; /* NULL when attaching */
    bool is_released;      /* the command, ahead of the recording */
    char *path;
    char *folder; /* that it shares with the job's other ranks, or NULL */
    int32_t rank;
    struct profile_writer *writer;
    struct collector *collector;
    struct signals *signals;
    enum shim offered; /* the shim that the target is expected to run with */
    uint64_t saved_ns; /* how much of the recording the file has */
};

/* Else a map or the profile could become descriptor 2, and receive our messages. */
static void occupy_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
            return;
    }
}

static bool is_streamed(const struct record_request *request)
{
    return strcmp(request->output, "-") == 0;
}

static bool hold_command(struct recorder *recorder, GError **error)
{
    const struct record_request *request = recorder->request;
    g_autofree char *remark = NULL;
    /* The plain shim's table is of use to BPF alone. */
    enum shim shim = request->shim == SHIM_PLAIN && recorder->sampling.sampler.kind == SAMPLER_PERF
                         ? SHIM_NONE
                         : request->shim;
    g_auto(GStrv) environment = shim_environment(shim, &remark, error);

    if (!environment)
        return false;
    if (request->shim == SHIM_LOCKS)
        environment = handover_begin(environment);
    if (caller_remark())
        profile_add_note(recorder->profile, "%s", caller_remark());
    if (remark)
        profile_add_note(recorder->profile, "%s", remark);
    else
        recorder->offered = shim;
    recorder->launch = launch_hold(request->command, environment, is_streamed(request), error);
    return recorder->launch;
}

static bool check_processes(const GArray *pids, GError **error)
{
    for (guint i = 0; i < pids->len; i++) {
        if (!check_process(g_array_index(pids, pid_t, i), error))
            return false;
    }
    return true;
}

/* A name with %p or %r in it is this rank's own. */
static bool join_job(struct recorder *recorder, GError **error)
{
    const char *pattern = recorder->request->output;
    unsigned size = recorder->launch ? mpi_job_size(caller_environment()) : 0;

    recorder->rank = size ? mpi_rank_in(caller_environment()) : UNKNOWN;
    if (recorder->rank == UNKNOWN || is_streamed(recorder->request) || strstr(pattern, "%p") ||
        strstr(pattern, "%r") ||
        (strstr(pattern, "%h") && mpi_ranks_on_node(caller_environment()) == 1))
        return true;

    g_autofree char *name = recorder->path;
    bool is_in_folder;

    recorder->path = job_folder_place(name, recorder->rank, size, &is_in_folder, error);
    if (is_in_folder)
        recorder->folder = g_steal_pointer(&name);
    return recorder->path;
}

/* The command is forked first, so that it inherits nothing of what follows. */
static bool prepare(struct recorder *recorder, GError **error)
{
    const struct record_request *request = recorder->request;

    if (!check_machine(&recorder->sampling.sampler, request->collector.frequency_hz, error) ||
        !(request->command ? hold_command(recorder, error) : check_processes(request->pids, error)))
        return false;
    pid_t target =
        recorder->launch ? launch_pid(recorder->launch) : g_array_index(request->pids, pid_t, 0);
    recorder->path = output_name_expand(request->output, target,
                                        recorder->launch ? caller_environment() : NULL, error);
    if (!recorder->path || !join_job(recorder, error))
        return false;
    recorder->signals = signals_open(recorder->launch ? target : 0, error);
    if (!recorder->signals)
        return false;
    recorder->collector = collector_open(&recorder->sampling, recorder->profile, error);
    if (!recorder->collector)
        return false;
    recorder->writer = profile_writer_open(recorder->path, recorder->profile, error);
    return recorder->writer;
}

static struct ending command_ending(struct recorder *recorder)
{
    return recorder->launch ? launch_ending(recorder->launch) : (struct ending){0};
}

static bool is_command_running(struct recorder *recorder)
{
    return recorder->launch && !command_ending(recorder).kind;
}

/* Returns whether the command has ended. A timeout of -1 is none. */
static bool await_command(struct recorder *recorder, int timeout_ms)
{
    struct pollfd news = {.fd = signals_fd(recorder->signals), .events = POLLIN};

    do
        signals_take(recorder->signals);
    while (is_command_running(recorder) && poll(&news, 1, timeout_ms) != 0);
    return !is_command_running(recorder);
}

static bool attach_all(struct recorder *recorder, const pid_t *pids, guint count, GError **error)
{
    for (guint i = 0; i < count; i++) {
        if (!collector_attach(recorder->collector, pids[i], error))
            return false;
        collector_attach_descendants(recorder->collector, pids[i]);
    }
    return true;
}

/* Returns false if the command ends first, or a signal asks to stop. */
static bool sit_out_delay(struct recorder *recorder)
{
    struct pollfd news = {.fd = signals_fd(recorder->signals), .events = POLLIN};
    gint64 end = g_get_monotonic_time() + (gint64)(recorder->request->delay_s * G_USEC_PER_SEC);

    for (gint64 left_us; (left_us = end - g_get_monotonic_time()) > 0;) {
        poll(&news, 1, (int)MIN((left_us + US_PER_MS - 1) / US_PER_MS, G_MAXINT));
        if (signals_take(recorder->signals) || command_ending(recorder).kind)
            return false;
    }
    return true;
}

/* Nothing is followed meanwhile, so the delay costs the target nothing. */
static bool attach_after_delay(struct recorder *recorder, GError **error)
{
    const struct record_request *request = recorder->request;
    pid_t pid = recorder->launch ? launch_pid(recorder->launch) : 0;

    if (!sit_out_delay(recorder)) {
        profile_add_note(
            recorder->profile,
            "The run was over before the --delay of %g s was, so nothing was recorded.",
            request->delay_s);
        return true;
    }
    if (request->delay_s > 0)
        profile_add_note(recorder->profile, "The recording began after a --delay of %g s.",
                         request->delay_s);
    handover_discard_earlier();
    return pid ? attach_all(recorder, &pid, 1, error)
               : attach_all(recorder, (const pid_t *)request->pids->data, request->pids->len,
                            error);
}

static bool begin(struct recorder *recorder, GError **error)
{
    struct launch *launch = recorder->launch;

    if (launch && recorder->request->delay_s <= 0)
        return collector_attach_at_exec(recorder->collector, launch_pid(launch), error) &&
               collector_start(recorder->collector, error) && launch_release(launch, error);
    recorder->is_released = launch && launch_release(launch, error);
    return (!launch || recorder->is_released) && attach_after_delay(recorder, error) &&
           collector_start(recorder->collector, error);
}

static bool is_target_running(struct recorder *recorder)
{
    return recorder->launch ? is_command_running(recorder)
                            : collector_has_targets(recorder->collector);
}

/* STOP_UNKNOWN while there is none. */
static enum stop_cause reason_to_stop(struct recorder *recorder, bool time_is_up)
{
    if (signals_take(recorder->signals))
        return STOP_SIGNAL;
    if (!is_target_running(recorder))
        return STOP_TARGET_ENDED;
    return time_is_up ? STOP_DURATION : STOP_UNKNOWN;
}

/* The writer remembers a failure, for the next commit that can report it. */
static void commit_meanwhile(void *data)
{
    struct recorder *recorder = data;

    if (profile_writer_commit(recorder->writer, NULL))
        recorder->saved_ns = recorder->profile->recording.wall_ns;
}

static bool collect(struct recorder *recorder, struct status_line *line, GError **error)
{
    double seconds = recorder->request->seconds;
    gint64 now = g_get_monotonic_time();
    gint64 end = seconds > 0 ? now + (gint64)(seconds * G_USEC_PER_SEC) : G_MAXINT64;
    gint64 start = now;
    gint64 next_commit = now + COMMIT_INTERVAL_US;

    collector_on_overdue(recorder->collector, commit_meanwhile, recorder);
    status_line_draw(line, recorder->profile);
    while (!(recorder->profile->recording.stop_cause = reason_to_stop(recorder, now >= end))) {
        if (now >= next_commit) {
            if (!profile_writer_commit(recorder->writer, error))
                return false;
            recorder->saved_ns = recorder->profile->recording.wall_ns;
            /* After slow look-ups, what has been saved is old already. */
            next_commit = MAX(start + (gint64)(recorder->saved_ns / NS_PER_US) + COMMIT_INTERVAL_US,
                              now + SHORTEST_COMMIT_INTERVAL_US);
            status_line_draw(line, recorder->profile);
        }
        gint64 wait_us = MAX(MIN(end, next_commit) - g_get_monotonic_time(), 0);
        if (!collector_run(recorder->collector, signals_fd(recorder->signals),
                           (int)((wait_us + US_PER_MS - 1) / US_PER_MS), error))
            return false;
        now = g_get_monotonic_time();
    }
    return true;
}

static void finish(struct recorder *recorder)
{
    bool command_has_ended = command_ending(recorder).kind;

    collector_finish(recorder->collector);
    if (command_has_ended && collector_has_targets(recorder->collector))
        profile_add_note(recorder->profile,
                         "the command left processes running, and the recording ended with the "
                         "command; to follow them, have it wait for them, or attach with -p");
    /* A signal to the group can end the command before the recorder learns of it. */
    if (signals_take(recorder->signals)) {
        recorder->profile->recording.stop_cause = STOP_SIGNAL;
        await_command(recorder, DYING_TIME_MS);
    }

    struct ending ending = command_ending(recorder);
    if (ending.kind)
        profile_set_command_ending(recorder->profile, launch_pid(recorder->launch), ending);
    profile_drop_disproved_deadlocks(recorder->profile);
    if (ending.kind == ENDING_SIGNAL)
        profile_add_note(recorder->profile, "the command was ended by signal %d (%s)", ending.code,
                         strsignal(ending.code));
    recording_summary_add_notes(recorder->profile, recorder->offered);
}

/* Whatever fails, what was committed is kept. */
static bool record_and_close(struct recorder *recorder, GError **error)
{
    struct status_line line = {.shared = recorder->launch != NULL};
    bool recorded = collect(recorder, &line, error);

    if (recorded)
        finish(recorder);
    status_line_erase(&line);
    /* The bulk of the writing and the teardown come first, so that their cost is in the file. */
    recorded = recorded && profile_writer_commit(recorder->writer, error);
    if (recorded)
        recorder->saved_ns = recorder->profile->recording.wall_ns;
    g_clear_pointer(&recorder->collector, collector_free);
    recorder->profile->recording.collector_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    /* A pipe's reader may never read. */
    signals_set_fatal(recorder->signals, is_streamed(recorder->request));
    bool closed = profile_writer_close_run(g_steal_pointer(&recorder->writer), &recorder->path,
                                           recorded ? error : NULL);
    signals_set_fatal(recorder->signals, false);
    return recorded && closed;
}

static void wait_for_command(struct recorder *recorder)
{
    if (await_command(recorder, DYING_TIME_MS))
        return;
    print_warning("the recording is over; waiting for %s (pid %d) to end",
                  recorder->request->command[0], launch_pid(recorder->launch));
    await_command(recorder, -1);
}

/* One rank speaks for a job, which may have thousands. */
static void sum_up(const struct recorder *recorder)
{
    const char *path = is_streamed(recorder->request) ? NULL : recorder->path;

    if (recorder->folder && recorder->rank > 0)
        return;
    if (recorder->folder && g_str_has_suffix(path, ".data"))
        job_folder_retire(recorder->folder, mpi_job_size(caller_environment()));
    recording_summary_print(recorder->profile, path, recorder->folder ?: path);
}

static bool run(struct recorder *recorder)
{
    g_autoptr(GError) error = NULL;

    if (!prepare(recorder, &error) || !begin(recorder, &error)) {
        struct ending ending = command_ending(recorder);

        /* An early Ctrl-C ends the command while it is held, and is no failure of ours. */
        if (ending.kind != ENDING_SIGNAL)
            print_failure(error);
        if (recorder->is_released)
            wait_for_command(recorder);
        return ending.kind;
    }
    bool recorded = record_and_close(recorder, &error);
    if (!recorded)
        print_failure(error);
    else if (!recorder->request->is_quiet)
        sum_up(recorder);
    if (!recorded && recorder->saved_ns && !is_streamed(recorder->request))
        print_warning("%s has the first %s", recorder->path,
                      format_duration(recorder->saved_ns).text);
    wait_for_command(recorder);
    return recorded;
}

bool recorder_run(const struct record_request *request, struct ending *ending)
{
    struct recorder recorder = {
        .request = request,
        .sampling = request->collector,
        .profile = profile_new(),
        .offered = request->shim == SHIM_LOCKS ? SHIM_LOCKS : SHIM_NONE,
    };

    /* The profile's file is opened before the collector has filled anything in. */
    recorder.profile->recording.frequency_hz = request->collector.frequency_hz;
    occupy_standard_streams();
    bool succeeded = run(&recorder);
    g_clear_pointer(&recorder.collector, collector_free);
    g_clear_pointer(&recorder.writer, profile_writer_discard);
    g_free(recorder.path);
    g_free(recorder.folder);
    *ending = command_ending(&recorder);
    g_clear_pointer(&recorder.signals, signals_close);
    launch_free(recorder.launch);
    profile_free(recorder.profile);
    return succeeded;
}
