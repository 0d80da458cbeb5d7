#include "ompt-shim/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

_Static_assert(TABLE_SIZE <= 1 << 20, "the plain table must fit in 1 MiB");

struct published published;

/* What a fork child needs to replace the table that it inherits. */
static struct {
    size_t size;
    __u32 features;
    void (*on_created)(int fd);
    void *table;
    void *doorbell;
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

static void fill_table(struct table_header *table)
{
    /* BPF cannot fault a page in. */
    for (size_t offset = 0; offset < TABLE_SIZE; offset += SHIM_PAGE_SIZE)
        *(volatile char *)table_at(table, offset) = 0;

    table->version = TABLE_VERSION;
    table->features = current.features;
    table->address = (__u64)table;
    STORE(table->magic, TABLE_MAGIC);
}

static void create_table(void)
{
    int fd = create_sealed_file(current.size);

    if (fd < 0)
        return;
    current.table = map_file(fd, current.size, PROT_READ | PROT_WRITE);
    if (current.table) {
        fill_table(current.table);
        if (current.on_created)
            current.on_created(fd);
        /* perf reports executable mappings only: this one tells a running collector to look. */
        current.doorbell = map_file(fd, SHIM_PAGE_SIZE, PROT_READ | PROT_EXEC);
        published.pid = getpid();
        STORE(published.table, current.table);
    }
    close(fd);
}

static void unmap(void **address, size_t size)
{
    if (*address)
        munmap(*address, size);
    *address = NULL;
}

static void replace_table_in_child(void)
{
    int saved_errno = errno;

    STORE(published.table, NULL);
    unmap(&current.table, current.size);
    unmap(&current.doorbell, SHIM_PAGE_SIZE);
    create_table();
    errno = saved_errno;
}

void publish_table(size_t size, __u32 features, void (*on_created)(int fd))
{
    static bool started;

    if (__atomic_exchange_n(&started, true, __ATOMIC_ACQ_REL))
        return;

    int saved_errno = errno;
    current.size = size;
    current.on_created = on_created;
    current.features = features;
    madvise(&published, sizeof(published), MADV_WIPEONFORK);
    create_table();
    pthread_atfork(NULL, NULL, replace_table_in_child);
    errno = saved_errno;
}

void publish_feature(enum table_feature feature)
{
    struct table_header *table = published_table();

    current.features |= feature;
    if (table)
        STORE(table->features, current.features);
}
