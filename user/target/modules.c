#include "target/modules.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file_copy.h"
#include "base/procfs.h"

#define DELETED_SUFFIX " (deleted)"
/* A file that is being worked on may be overwritten the moment that it is free, so it is copied. */
#define RECENT_SECONDS (24L * 60 * 60)
#define MAX_COPY_SIZE (8L << 20)
#define ROOM_FOR_COPIES (16L << 20)
/* The headers and the build id. */
#define HEAD_BYTES 1024

/* A file that is read in place. */
struct watched_file {
    struct module *module;
    int fd; /* the module's */
    uint8_t head[HEAD_BYTES];
};

struct modules {
    GHashTable *by_file; /* NULL for a file that is no module */
    GArray *watched;
    off_t room_for_copies;
    struct module *vdso;
    struct {
        pid_t pid;
        uint64_t taken_ns;
        struct file_view *view; /* NULL if the process had gone */
    } latest;
};

static void free_module(void *module)
{
    if (module)
        module_free(module);
}

/* One kernel gives every 64-bit process the same vdso. */
static struct module *open_own_vdso(void)
{
    const Elf64_Ehdr *header = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));

    if (!header)
        return NULL;
    return module_open_image("[vdso]", header,
                             header->e_shoff + (size_t)header->e_shnum * header->e_shentsize, NULL);
}

struct modules *modules_new(void)
{
    struct modules *modules = g_new0(struct modules, 1);

    modules->by_file = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_module);
    modules->watched = g_array_new(FALSE, FALSE, sizeof(struct watched_file));
    modules->room_for_copies = ROOM_FOR_COPIES;
    modules->vdso = open_own_vdso();
    return modules;
}

void modules_free(struct modules *modules)
{
    if (!modules)
        return;
    g_hash_table_unref(modules->by_file);
    g_array_unref(modules->watched);
    free_module(modules->vdso);
    file_view_unref(modules->latest.view);
    g_free(modules);
}

/* Older kernels give a mapping the inode of the layer under an overlay, and not stat's. */
static bool is_same_on_overlay(int fd, const char *path)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *opened = g_file_read_link(link, NULL);
    struct statfs file_system;

    return fstatfs(fd, &file_system) == 0 && file_system.f_type == OVERLAYFS_SUPER_MAGIC &&
           opened && g_str_has_suffix(opened, path);
}

/* By now something else may be at that address or path. Devices differ even for the same file. */
static int keep_if_mapped(int fd, const struct process_event *mapping)
{
    struct stat status;

    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_ino == mapping->inode) ||
        is_same_on_overlay(fd, mapping->path))
        return fd;
    close(fd);
    return -1;
}

static int open_through(pid_t tid, const struct process_event *mapping)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
                                            mapping->start, mapping->end);

    return keep_if_mapped(open_regular_file(path), mapping);
}

/* The thread that mapped it may have exited, and so may the main thread. */
int open_mapped_file(const struct process_event *mapping)
{
    int fd = open_through(mapping->tid, mapping);

    return fd >= 0 ? fd : open_through(procfs_live_thread(mapping->pid), mapping);
}

/* A time in the future is a file server's clock, and says nothing. */
static bool was_written_since(const struct stat *status, const struct process_event *mapping)
{
    uint64_t written_ns = status->st_mtim.tv_sec * NS_PER_SECOND + status->st_mtim.tv_nsec;
    uint64_t age_ns = clock_ns(CLOCK_REALTIME) - written_ns;

    return mapping->time_ns && age_ns < monotonic_ns() - mapping->time_ns;
}

static bool is_recent(const struct stat *status)
{
    return status->st_mtime >= time(NULL) - RECENT_SECONDS;
}

static int copy_if_recent(struct modules *modules, int fd, const struct stat *status)
{
    if (!is_recent(status))
        return -1;

    int copy = file_copy_to_memory(fd, MIN(MAX_COPY_SIZE, modules->room_for_copies));
    if (copy >= 0)
        modules->room_for_copies -= status->st_size;
    return copy;
}

/* Takes ownership of fd. */
static struct module *new_module(struct modules *modules, int fd, const struct stat *status,
                                 const char *path, struct file_view *view)
{
    struct watched_file file = {.fd = fd};
    bool is_elf = pread(fd, file.head, HEAD_BYTES, 0) > 0 && !memcmp(file.head, ELFMAG, SELFMAG);
    int copy = is_elf ? copy_if_recent(modules, fd, status) : -1;

    if (copy >= 0) {
        close(fd);
        return module_open(copy, path, view, NULL);
    }
    file.module = module_open(fd, path, view, NULL);
    if (file.module)
        g_array_append_val(modules->watched, file);
    return file.module;
}

static char *key_of(const struct stat *status)
{
    return g_strdup_printf("%lx %lx %lx %lx.%lx", status->st_dev, status->st_ino, status->st_size,
                           status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

/* A process can change its root or its user, so a view serves only for what it had mapped by then.
 */
static struct file_view *view_after(struct modules *modules, const struct process_event *mapping)
{
    if (modules->latest.pid != mapping->pid || !mapping->time_ns ||
        mapping->time_ns >= modules->latest.taken_ns) {
        file_view_unref(modules->latest.view);
        modules->latest.pid = mapping->pid;
        modules->latest.taken_ns = monotonic_ns();
        modules->latest.view = file_view_of_process(mapping->pid);
    }
    return file_view_ref(modules->latest.view);
}

static struct module *module_of_file(struct modules *modules, int fd, const struct stat *status,
                                     const struct process_event *mapping, const char *path,
                                     struct file_view *last_view)
{
    g_autofree char *key = key_of(status);
    void *module;

    if (g_hash_table_lookup_extended(modules->by_file, key, NULL, &module)) {
        close(fd);
        return module;
    }

    struct file_view *view = view_after(modules, mapping);
    if (!view && status->st_uid == 0)
        view = file_view_ref(last_view);
    else if (!view)
        view = file_view_without_root_rights(last_view);
    module = new_module(modules, fd, status, path, view);
    file_view_unref(view);
    g_hash_table_insert(modules->by_file, g_steal_pointer(&key), module);
    return module;
}

struct module *modules_open(struct modules *modules, const struct process_event *mapping,
                            struct file_view *last_view, bool *is_lost)
{
    *is_lost = false;
    if (strcmp(mapping->path, "[vdso]") == 0)
        return mapping->start > UINT32_MAX ? modules->vdso : NULL;
    if (!mapping->inode)
        return NULL;

    g_autofree char *path = g_strdup(mapping->path);
    int fd = open_mapped_file(mapping);
    struct stat status;

    if (fd < 0 && last_view)
        fd = keep_if_mapped(file_view_open(last_view, path), mapping);
    if (g_str_has_suffix(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    if (fd >= 0 && fstat(fd, &status) == 0 && !was_written_since(&status, mapping))
        return module_of_file(modules, fd, &status, mapping, path, last_view);
    if (fd >= 0)
        close(fd);
    *is_lost = true;
    return NULL;
}

static void empty_descriptor(int fd)
{
    int empty = open("/dev/null", O_RDONLY | O_CLOEXEC);

    if (empty >= 0) {
        dup3(empty, fd, O_CLOEXEC);
        close(empty);
    }
}

struct module *modules_next_overwritten(struct modules *modules)
{
    for (guint i = 0; i < modules->watched->len; i++) {
        const struct watched_file *file = &g_array_index(modules->watched, struct watched_file, i);
        struct module *module = file->module;
        uint8_t head[HEAD_BYTES] = {0};

        if (pread(file->fd, head, HEAD_BYTES, 0) < 0 || !memcmp(head, file->head, HEAD_BYTES))
            continue;
        empty_descriptor(file->fd);
        g_array_remove_index_fast(modules->watched, i);
        return module;
    }
    return NULL;
}
