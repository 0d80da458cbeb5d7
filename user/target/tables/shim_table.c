#include "target/tables/shim_table.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

#define MAX_TABLE_BYTES (1L << 30)

static bool describe(struct shim_table *table, const struct table_header *header, size_t size,
                     GError **error)
{
    *table = (struct shim_table){.mapped = TABLE_SIZE, .size = size, .address = header->address};
    if (header->magic != TABLE_MAGIC)
        return fail(error, "its table is damaged");
    if (header->version != TABLE_VERSION)
        return fail(error, "its shim writes version %u of the table, and this ompbpf reads %u",
                    header->version, TABLE_VERSION);
    return (size >= TABLE_SIZE && size <= MAX_TABLE_BYTES) ||
           fail(error, "its table has the wrong size");
}

static bool map_table(struct shim_table *table, int fd, bool is_segment, GError **error)
{
    int seals = fcntl(fd, F_GET_SEALS);
    struct table_header header;
    struct stat status;

    /* Reading a mapping of a file that has shrunk would kill the reader. Segments cannot. */
    if ((!is_segment && (seals < 0 || !(seals & F_SEAL_SHRINK))) || fstat(fd, &status))
        return fail(error, "its table is not sealed");
    if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
        return fail(error, "its table is damaged");
    if (!describe(table, &header, status.st_size, error))
        return false;
    table->bytes = mmap(NULL, table->mapped, PROT_READ, MAP_SHARED, fd, 0);
    return table->bytes != MAP_FAILED || fail(error, "cannot map its table: %s", g_strerror(errno));
}

struct shim_table *shim_table_adopt(void *segment, size_t size, GError **error)
{
    struct shim_table table;

    if (!describe(&table, segment, size, error)) {
        munmap(segment, size);
        return NULL;
    }
    table.bytes = mremap(segment, size, table.mapped, 0);
    return g_memdup2(&table, sizeof(table));
}

struct shim_table *shim_table_open(int fd, bool is_segment, GError **error)
{
    struct shim_table table;
    bool is_mapped = map_table(&table, fd, is_segment, error);

    close(fd);
    return is_mapped ? g_memdup2(&table, sizeof(table)) : NULL;
}

void shim_table_free(struct shim_table *table)
{
    if (!table)
        return;
    munmap((void *)table->bytes, table->mapped);
    g_free(table);
}

/* With an old size of 0, mremap() maps the same file again. */
static bool read_unmapped(const struct shim_table *table, size_t offset, void *to, size_t size)
{
    char *bytes = mremap((void *)table->bytes, 0, offset + size, MREMAP_MAYMOVE);

    if (bytes == MAP_FAILED)
        return false;
    memcpy(to, bytes + offset, size);
    munmap(bytes, offset + size);
    return true;
}

static void double_mapping(struct shim_table *table)
{
    size_t size = MIN(2 * table->mapped, table->size);
    void *bytes = mremap((void *)table->bytes, table->mapped, size, MREMAP_MAYMOVE);

    if (bytes != MAP_FAILED) {
        table->bytes = bytes;
        table->mapped = size;
    }
}

bool shim_table_read(struct shim_table *table, size_t offset, void *to, size_t size)
{
    if (offset > table->size || size > table->size - offset)
        return false;
    /* Reading on from what is mapped extends the mapping; a read far beyond it does not. */
    if (offset + size > table->mapped && offset < 2 * table->mapped)
        double_mapping(table);
    if (offset + size > table->mapped)
        return read_unmapped(table, offset, to, size);
    memcpy(to, table->bytes + offset, size);
    return true;
}

struct table_header shim_table_header(const struct shim_table *table)
{
    return *(const struct table_header *)table->bytes;
}

struct table_region shim_table_region(const struct shim_table *table, uint32_t index)
{
    struct table_region region;

    memcpy(&region,
           table->bytes + TABLE_REGIONS_OFFSET + index % TABLE_REGION_COUNT * sizeof(region),
           sizeof(region));
    return region;
}

bool shim_table_find_slot(const struct shim_table *table, uint64_t thread_pointer, uint32_t own_tid,
                          struct table_thread *slot)
{
    for (uint32_t probe = 0; probe < TABLE_MAX_PROBES; probe++) {
        size_t index = table_slot_index(thread_pointer, probe);

        memcpy(slot, table->bytes + TABLE_SLOTS_OFFSET + index * TABLE_SLOT_SIZE, sizeof(*slot));
        if (!slot->thread_pointer)
            return false;
        if (slot->thread_pointer == thread_pointer && slot->tid == own_tid)
            return true;
    }
    return false;
}
