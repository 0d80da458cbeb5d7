#include "top/views/processes.h"

#include <math.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/procfs.h"
#include "base/text.h"
#include "target/command_line.h"

#define FIRST_INTERVAL_US 200000

struct found_process {
    const char *runtime;
    bool has_shim;
    char *user;
    char *command;
    double threads;
    double cpu_seconds;
    double measured_at;
    double cpus_used; /* NAN until it has been seen twice */
};

struct process_scan {
    GHashTable *by_pid;
};

static void free_process(void *data)
{
    struct found_process *process = data;

    g_free(process->user);
    g_free(process->command);
    g_free(process);
}

/* Python wheels and Intel's compilers ship them under longer names, such as libgomp-a34b3233.so.1.
 */
static const char *runtime_in(const char *maps)
{
    bool gnu = strstr(maps, "/libgomp");
    bool llvm = strstr(maps, "/libomp.") || strstr(maps, "/libomp-") || strstr(maps, "/libiomp5");

    return gnu && llvm ? "libgomp+libomp" : gnu ? "libgomp" : llvm ? "libomp" : NULL;
}

static double cpu_seconds_of(pid_t pid)
{
    clockid_t clock;
    struct timespec time;

    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return NAN;
    return (double)time.tv_sec + (double)time.tv_nsec / NS_PER_SECOND;
}

static char *user_of(pid_t pid)
{
    g_autofree char *uids = procfs_status(pid, "Uid");

    if (!uids)
        return NULL;

    uid_t uid = strtoul(uids, NULL, 10);
    const struct passwd *account = getpwuid(uid);
    return account ? text_printable(account->pw_name) : g_strdup_printf("%u", uid);
}

static struct found_process *examine(pid_t pid)
{
    pid_t thread = procfs_live_thread(pid);
    g_autofree char *maps = thread > 0 ? procfs_read(thread, "maps", NULL) : NULL;

    if (!maps || !runtime_in(maps))
        return NULL;

    struct found_process *process = g_new(struct found_process, 1);
    g_autofree char *threads = procfs_status(pid, "Threads");
    g_autofree char *command = command_line_of(thread);
    *process = (struct found_process){
        .runtime = runtime_in(maps),
        .has_shim = strstr(maps, "/libompbpf"),
        .user = user_of(pid),
        .command = command ? text_printable(command) : NULL,
        .threads = threads ? g_ascii_strtod(threads, NULL) : NAN,
        .cpu_seconds = cpu_seconds_of(pid),
        .measured_at = (double)g_get_monotonic_time() / G_USEC_PER_SEC,
        .cpus_used = NAN,
    };
    return process;
}

void process_scan_update(struct process_scan *scan)
{
    g_autoptr(GHashTable) earlier = scan->by_pid;
    g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);

    scan->by_pid = g_hash_table_new_full(NULL, NULL, NULL, free_process);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        pid_t pid = (pid_t)strtol(name, NULL, 10);
        struct found_process *process = pid > 0 && pid != getpid() ? examine(pid) : NULL;

        if (!process)
            continue;

        const struct found_process *before =
            earlier ? g_hash_table_lookup(earlier, GINT_TO_POINTER(pid)) : NULL;
        if (before && before->cpu_seconds <= process->cpu_seconds)
            process->cpus_used = (process->cpu_seconds - before->cpu_seconds) /
                                 (process->measured_at - before->measured_at);
        g_hash_table_insert(scan->by_pid, GINT_TO_POINTER(pid), process);
    }
}

struct process_scan *process_scan_new(void)
{
    struct process_scan *scan = g_new0(struct process_scan, 1);

    process_scan_update(scan);
    g_usleep(FIRST_INTERVAL_US);
    process_scan_update(scan);
    return scan;
}

void process_scan_free(struct process_scan *scan)
{
    g_hash_table_unref(scan->by_pid);
    g_free(scan);
}

struct listing *process_scan_listing(const struct process_scan *scan)
{
    static const struct listing_column columns[] = {
        {"pid", CELL_ID},       {"user", CELL_TEXT},
        {"cpu", CELL_SHARE},    {"threads", CELL_COUNT},
        {"runtime", CELL_TEXT}, {"shim", CELL_TEXT},
        {"command", CELL_TEXT}, {0},
    };
    struct listing *listing = listing_new(columns);
    GHashTableIter iterator;
    void *pid;
    void *value;

    g_hash_table_iter_init(&iterator, scan->by_pid);
    while (g_hash_table_iter_next(&iterator, &pid, &value)) {
        const struct found_process *process = value;

        listing_row(listing, GPOINTER_TO_INT(pid));
        listing_number(listing, GPOINTER_TO_INT(pid));
        listing_text(listing, process->user);
        listing_number(listing, process->cpus_used);
        listing_number(listing, process->threads);
        listing_text(listing, process->runtime);
        listing_text(listing, process->has_shim ? "yes" : "no");
        listing_text(listing, process->command);
    }
    return listing;
}
