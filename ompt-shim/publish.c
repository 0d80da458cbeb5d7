#include "ompt-shim/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

_Static_assert(TABLE_SIZE <= 1 << 20, "the plain table must fit in 1 MiB");

struct published published;

/* pthread_atfork() needs this of the start files, which the shims are linked without. */
__attribute__((weak, used)) void *__dso_handle;

/* What a fork child needs to make a table of its own. */
static struct {
    __u32 features;
    void (*create)(void);
} current;

static int create_sealed_file(size_t size)
{
    struct rlimit limit;

    /* Growing a file past this limit would kill the program with SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size)
        return -1;

    int fd = memfd_create(TABLE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -1;
    if (ftruncate(fd, (off_t)size) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

static void *map_file(int fd, size_t size, int protection)
{
    void *address = mmap(NULL, size, protection, MAP_SHARED, fd, 0);

    return address == MAP_FAILED ? NULL : address;
}

void publish_memfd(size_t size, void (*prepare)(void *table))
{
    int fd = create_sealed_file(size);

    if (fd < 0)
        return;

    void *table = map_file(fd, size, PROT_READ | PROT_WRITE);
    if (table) {
        prepare(table);
        /* perf reports executable mappings only: this one tells a running collector to look. */
        void *doorbell = map_file(fd, SHIM_PAGE_SIZE, PROT_READ | PROT_EXEC);
        if (doorbell)
            madvise(doorbell, SHIM_PAGE_SIZE, MADV_DONTFORK);
    }
    close(fd);
}

void publish_memory(void *memory, size_t size)
{
    struct table_header *table = memory;

    madvise(table, size, MADV_DONTFORK);
    /* BPF cannot fault a page in. */
    for (size_t offset = 0; offset < TABLE_SIZE; offset += SHIM_PAGE_SIZE)
        *(volatile char *)table_at(table, offset) = 0;

    table->version = TABLE_VERSION;
    table->features = current.features;
    table->address = (__u64)table;
    STORE(table->magic, TABLE_MAGIC);
    published.pid = getpid();
    STORE(published.table, table);
}

static void create_table(void)
{
    int saved_errno = errno;

    STORE(published.table, NULL);
    current.create();
    errno = saved_errno;
}

void publish_table(__u32 features, void (*create)(void))
{
    static bool started;

    if (__atomic_exchange_n(&started, true, __ATOMIC_ACQ_REL))
        return;

    int saved_errno = errno;
    current.features = features;
    current.create = create;
    madvise(&published, sizeof(published), MADV_WIPEONFORK);
    create_table();
    pthread_atfork(NULL, NULL, create_table);
    errno = saved_errno;
}

void publish_feature(enum table_feature feature)
{
    struct table_header *table = published_table();

    current.features |= feature;
    if (table)
        STORE(table->features, current.features);
}
