#include "top/top.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/error.h"
#include "record/pipeline/collector.h"
#include "sampler/prerequisites.h"
#include "top/dashboard.h"
#include "top/keys.h"
#include "top/screen.h"
#include "top/views/processes.h"

/* A signal that comes just before a wait is noticed this late. */
#define LONGEST_WAIT_MS 250
#define PICKER_KEYS "Enter watch it  / filter  s sort  q quit"

static volatile sig_atomic_t stopping;

static void stop(int number G_GNUC_UNUSED)
{
    stopping = true;
}

static void stop_on_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction previous;

        /* Under nohup, a hang-up stays ignored. */
        sigaction(numbers[i], NULL, &previous);
        if (numbers[i] != SIGHUP || previous.sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = stop}, NULL);
    }
}

/* When to refresh, and how many times. */
struct schedule {
    const struct top_options *options;
    int64_t next_us;
    uint32_t refreshes;
};

static struct schedule schedule_start(const struct top_options *options)
{
    return (struct schedule){
        options, g_get_monotonic_time() + (int64_t)(options->interval_s * G_USEC_PER_SEC), 0};
}

static int schedule_wait_ms(const struct schedule *schedule)
{
    int64_t left_ms = (schedule->next_us - g_get_monotonic_time() + 999) / 1000;

    return (int)CLAMP(left_ms, 0, LONGEST_WAIT_MS);
}

/* Counts a refresh if one is due. Those that were missed are not made up for. */
static bool schedule_take(struct schedule *schedule)
{
    int64_t now_us = g_get_monotonic_time();
    int64_t interval_us = (int64_t)(schedule->options->interval_s * G_USEC_PER_SEC);

    if (now_us < schedule->next_us)
        return false;
    schedule->next_us = MAX(schedule->next_us + interval_us, now_us + interval_us / 2);
    schedule->refreshes++;
    return true;
}

static bool schedule_is_over(const struct schedule *schedule)
{
    const struct top_options *options = schedule->options;

    return stopping || (options->refreshes && schedule->refreshes >= options->refreshes) ||
           (!options->batch && screen_is_gone());
}

static void wait_for_key(const struct schedule *schedule)
{
    poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, schedule_wait_ms(schedule));
}

static struct terminal plain_terminal(void)
{
    return (struct terminal){.out = stdout, .columns = TERMINAL_COLUMNS};
}

static bool flush_output(GError **error)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           fail(error, "cannot write to standard output: %s", g_strerror(errno));
}

static bool print_processes(GError **error)
{
    g_autoptr(ProcessScan) scan = process_scan_new();
    g_autoptr(Listing) listing = process_scan_listing(scan);
    struct terminal terminal = plain_terminal();

    printf("OpenMP processes%s; `ompbpf top -b -p PID` watches one\n",
           geteuid() ? " of this user" : "");
    listing_print(listing, &(struct listing_view){0}, G_MAXINT, &terminal);
    return flush_output(error);
}

static void show_processes(const struct process_scan *scan, struct listing_view *view)
{
    g_autoptr(Listing) listing = process_scan_listing(scan);
    struct page page;

    screen_start_page(&page);
    terminal_print(&page.terminal, STYLE_BOLD, "OpenMP processes");
    fputs("\n\n", page.terminal.out);

    int top = page_lines_used(&page);
    int selected = listing_print(listing, view, page.lines - top - 2, &page.terminal);
    page.highlighted = selected < 0 ? -1 : top + selected;
    page_go_to_last_line(&page);
    listing_view_print_footer(view, PICKER_KEYS, &page.terminal);
    screen_show(&page);
}

/* Returns 0 if the user quits. */
static pid_t pick_process(const struct top_options *options)
{
    g_autoptr(ProcessScan) scan = process_scan_new();
    struct schedule schedule = schedule_start(options);
    struct listing_view view = {0};

    while (!schedule_is_over(&schedule)) {
        if (schedule_take(&schedule))
            process_scan_update(scan);
        show_processes(scan, &view);

        gunichar key = screen_take_key();
        if (key == PRESS_NOTHING)
            wait_for_key(&schedule);
        else if (listing_view_press(&view, key))
            continue;
        else if (key == PRESS_ENTER && view.has_selection)
            return (pid_t)view.selected_key;
        else if (key == 'q')
            break;
    }
    return 0;
}

struct watch {
    struct collector *collector; /* NULL once the job has exited */
    struct window_mover *mover;
    struct schedule schedule;
};

/* Collects until a key, a signal or the next refresh. Sets *moved if there is a new window. */
static bool collect(struct watch *watch, int wake_fd, bool *moved, GError **error)
{
    if (!collector_run(watch->collector, wake_fd, schedule_wait_ms(&watch->schedule), error))
        return false;
    if (!collector_has_targets(watch->collector)) {
        collector_finish(watch->collector);
        g_clear_pointer(&watch->collector, collector_free);
    }
    *moved = !watch->collector || schedule_take(&watch->schedule);
    return !*moved || window_mover_advance(watch->mover, error);
}

static bool watch_as_text(struct watch *watch, GError **error)
{
    struct terminal terminal = plain_terminal();

    while (watch->collector && !schedule_is_over(&watch->schedule)) {
        bool moved;

        if (!collect(watch, -1, &moved, error))
            return false;
        if (!window_mover_window(watch->mover))
            watch->schedule.refreshes = 0;
        else if (moved)
            dashboard_print_all(&terminal, window_mover_window(watch->mover), !watch->collector);
        if (!flush_output(error))
            return false;
    }
    return watch->collector || window_mover_window(watch->mover) ||
           fail(error, "the process exited before the first sample");
}

static void show_dashboard(const struct watch *watch, struct dashboard *dashboard)
{
    struct page page;

    screen_start_page(&page);
    dashboard_print(dashboard, &page, window_mover_window(watch->mover), !watch->collector);
    screen_show(&page);
}

/* Draws after each key, as the next one acts on what that shows. */
static void take_keys(const struct watch *watch, struct dashboard *dashboard)
{
    for (gunichar key; !stopping && (key = screen_take_key()) != PRESS_NOTHING;) {
        if (dashboard_press(dashboard, key, window_mover_window(watch->mover)))
            show_dashboard(watch, dashboard);
        else
            stopping = true;
    }
}

static bool watch_on_screen(struct watch *watch, GError **error)
{
    struct dashboard *dashboard = dashboard_new();
    bool working = true;

    show_dashboard(watch, dashboard);
    while (working && !schedule_is_over(&watch->schedule)) {
        bool moved = false;

        if (watch->collector) {
            working = collect(watch, STDIN_FILENO, &moved, error);
        } else {
            wait_for_key(&watch->schedule);
            schedule_take(&watch->schedule);
        }
        if (moved)
            show_dashboard(watch, dashboard);
        take_keys(watch, dashboard);
    }
    dashboard_free(dashboard);
    return working;
}

static bool watch_process(const struct top_options *options, struct sampler_choice sampler,
                          pid_t pid, struct profile *profile, GError **error)
{
    struct collector_options sampling = {options->frequency_hz, .sampler = sampler};
    struct watch watch = {.collector = collector_open(&sampling, profile, error)};

    if (!watch.collector)
        return false;

    bool watched = collector_attach(watch.collector, pid, error);
    if (watched)
        collector_attach_descendants(watch.collector, pid);
    watched = watched && collector_start(watch.collector, error);
    if (watched) {
        watch.mover = window_mover_new(profile, (uint64_t)(options->window_s * NS_PER_SECOND),
                                       options->runtime_frames);
        watch.schedule = schedule_start(options);
        watched = options->batch ? watch_as_text(&watch, error) : watch_on_screen(&watch, error);
        window_mover_free(watch.mover);
    }
    g_clear_pointer(&watch.collector, collector_free);
    return watched;
}

bool top_run(const struct top_options *options, GError **error)
{
    struct sampler_choice sampler = options->sampler;

    if (options->batch && !options->pid)
        return print_processes(error);
    if (!check_machine(&sampler, options->frequency_hz, error) ||
        (options->pid && !check_process(options->pid, error)))
        return false;
    stop_on_signals();
    if (!options->batch && !screen_open(error))
        return false;

    g_autoptr(Profile) profile = profile_new();
    pid_t pid = options->pid ? options->pid : pick_process(options);
    profile->recording.frequency_hz = options->frequency_hz;
    bool watched = !pid || watch_process(options, sampler, pid, profile, error);
    screen_close();
    for (guint i = 0; i < profile->notes->len; i++)
        print_warning("%s", profile_string(profile, g_array_index(profile->notes, uint32_t, i)));
    return watched;
}
