#include "target/tables/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi/handover.h"

#define NOT_ATTACHED ((void *)-1)
#define ANY_TIME G_MAXINT64

static struct {
    int beacon; /* its id, or -1 */
    void *beacon_address;
    int lifeline; /* the sweeper acts when this is closed */
    time_t last_discard;
} handover = {.beacon = -1};

static bool is_own(const struct shmid_ds *status)
{
    return handover.beacon >= 0 && status->shm_segsz == handover_segment_size(handover.beacon);
}

/* One that its process still has attached lasts until that process ends. */
static void remove_segments(time_t made_before, handover_loss *lost, void *data)
{
    struct shm_info use;
    int last_index = shmctl(0, SHM_INFO, (struct shmid_ds *)&use);

    for (int index = 0; index <= last_index; index++) {
        struct shmid_ds status;
        int id = shmctl(index, SHM_STAT, &status);

        if (id < 0 || !is_own(&status) || status.shm_ctime >= made_before)
            continue;
        shmctl(id, IPC_RMID, NULL);
        if (lost && !status.shm_nattch)
            lost(data, status.shm_cpid);
    }
}

/* Outlives a recorder that is killed, and keeps none of its files or its terminal. */
G_GNUC_NORETURN static void run_sweeper(int lifeline)
{
    sigset_t all;
    char byte;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "table-sweeper");
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    if (fork() == 0 && read(STDIN_FILENO, &byte, 1) == 0)
        remove_segments(ANY_TIME, NULL, NULL);
    _exit(0);
}

static bool start_sweeper(void)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;

    pid_t child = fork();
    if (child == 0)
        run_sweeper(ends[0]);
    close(ends[0]);
    handover.lifeline = ends[1];
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return child > 0;
}

char **handover_begin(char **environment)
{
    int beacon = shmget(IPC_PRIVATE, HANDOVER_BEACON_SIZE, S_IRUSR | S_IRGRP | S_IROTH);

    handover.beacon_address = shmat(beacon, NULL, SHM_RDONLY);
    shmctl(beacon, IPC_RMID, NULL);
    if (handover.beacon_address == NOT_ATTACHED)
        return environment;
    madvise(handover.beacon_address, HANDOVER_BEACON_SIZE, MADV_DONTFORK);
    handover.beacon = beacon;
    handover.lifeline = -1;

    g_autofree char *id = g_strdup_printf("%d", beacon);
    return start_sweeper() ? g_environ_setenv(environment, HANDOVER_VARIABLE, id, TRUE)
                           : environment;
}

void handover_end(handover_loss *lost, void *data)
{
    if (handover.beacon < 0)
        return;
    shmdt(handover.beacon_address);
    remove_segments(ANY_TIME, lost, data);
    close(handover.lifeline);
    handover.beacon = -1;
}

/*
 * The file behind a segment keeps the memory without keeping the id, of which there are few. But
 * only root may open it.
 */
static struct shim_table *open_segment(int id, size_t size, GError **error)
{
    char *start = shmat(id, NULL, SHM_RDONLY);
    size_t page = getpagesize();

    if (start == NOT_ATTACHED)
        return NULL;

    g_autofree char *path = g_strdup_printf("/proc/self/map_files/%tx-%tx", (ptrdiff_t)start,
                                            (ptrdiff_t)(start + (size + page - 1) / page * page));
    /* A search of a process's mappings can find a table that is not ready. It is announced later.
     */
    bool is_ready = ((struct table_header *)start)->magic;
    int fd = is_ready ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    if (is_ready && fd < 0)
        return shim_table_adopt(start, size, error);
    shmdt(start);
    return is_ready ? shim_table_open(fd, true, error) : NULL;
}

struct shim_table *handover_take(uint64_t segment, pid_t creator, GError **error)
{
    struct shmid_ds status;
    int id = (int)segment;

    /* It may be another recorder's, if this one has attached to the process. */
    if (shmctl(id, IPC_STAT, &status) != 0 || status.shm_cpid != creator ||
        status.shm_segsz - sizeof(struct lock_table) >= HANDOVER_MARKS)
        return NULL;

    struct shim_table *table = open_segment(id, status.shm_segsz, error);
    if ((table || *error) && is_own(&status))
        shmctl(id, IPC_RMID, NULL);
    return table;
}

void handover_discard_unclaimed(handover_loss *lost, void *data)
{
    time_t now = time(NULL);

    if (handover.beacon < 0 || now == handover.last_discard)
        return;
    remove_segments(handover.last_discard, lost, data);
    handover.last_discard = now;
}

void handover_discard_earlier(void)
{
    if (handover.beacon >= 0)
        remove_segments(ANY_TIME, NULL, NULL);
}
