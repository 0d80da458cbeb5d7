#include "ompt-shim/locks/memory/segment.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "abi/handover.h"

#define NOT_ATTACHED ((void *)-1)

static int beacon = -1;

/* Not strtol(), for which new headers choose a function that old glibcs lack. */
static int parse_id(const char *digits)
{
    unsigned id = 0;

    for (; *digits >= '0' && *digits <= '9'; digits++)
        id = 10 * id + (*digits - '0');
    return *digits ? -1 : (int)id;
}

void segment_find_recorder(char **environment)
{
    static const char prefix[] = HANDOVER_VARIABLE "=";

    for (; environment && *environment; environment++) {
        if (strncmp(*environment, prefix, strlen(prefix)) == 0)
            beacon = parse_id(*environment + strlen(prefix));
    }
}

static bool is_recorder_running(struct shmid_ds *status)
{
    return beacon >= 0 && shmctl(beacon, IPC_STAT, status) == 0 &&
           status->shm_segsz == HANDOVER_BEACON_SIZE;
}

/* The machine has a limited number of segments, and the program may need some of its own. */
static bool are_segments_plentiful(void)
{
    struct shminfo limits;
    struct shm_info use;

    return shmctl(0, IPC_INFO, (struct shmid_ds *)&limits) >= 0 &&
           shmctl(0, SHM_INFO, (struct shmid_ds *)&use) >= 0 &&
           (unsigned long)use.used_ids < limits.shmmni / 2;
}

/* In a container, root may lack the right to open other users' segments. */
static void share_with_root(int id)
{
    shmctl(id, IPC_SET, &(struct shmid_ds){.shm_perm = {.uid = 0, .gid = 0, .mode = S_IRWXU}});
}

bool segment_create(void (*prepare)(void *table))
{
    struct shmid_ds recorder;

    if (!is_recorder_running(&recorder) || !are_segments_plentiful())
        return false;

    size_t size = handover_segment_size(beacon);
    int id = shmget(IPC_PRIVATE, size, S_IRWXU | SHM_NORESERVE);
    if (id < 0)
        return false;
    if (recorder.shm_perm.cuid == 0)
        share_with_root(id);

    struct lock_table *table = shmat(id, NULL, 0);
    if (table == NOT_ATTACHED || !is_recorder_running(&recorder))
        shmctl(id, IPC_RMID, NULL);
    if (table == NOT_ATTACHED)
        return false;
    munmap(table + 1, size - sizeof(*table));
    prepare(table);
    /* perf reports executable mappings only: this one tells the recorder to look. */
    shmdt(shmat(id, NULL, SHM_RDONLY | SHM_EXEC));
    return true;
}
