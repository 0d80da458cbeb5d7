#include "capture/modules.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETED_SUFFIX " (deleted)"

struct modules {
    GHashTable *by_file; /* NULL for a file that is no module */
    struct module *vdso;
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
    modules->vdso = open_own_vdso();
    return modules;
}

void modules_free(struct modules *modules)
{
    if (!modules)
        return;
    g_hash_table_unref(modules->by_file);
    free_module(modules->vdso);
    g_free(modules);
}

/* By now something else may be at that address or path. Overlays change the device, not this. */
static int keep_if_inode(int fd, uint64_t inode)
{
    struct stat status;

    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_ino == inode))
        return fd;
    close(fd);
    return -1;
}

int open_mapped_file(const struct process_event *mapping)
{
    /* Either may have exited, and a main thread that has shows no mappings. */
    const pid_t threads[] = {mapping->pid, mapping->tid};
    int fd = -1;

    for (size_t i = 0; fd < 0 && i < G_N_ELEMENTS(threads); i++) {
        g_autofree char *path = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
                                                threads[i], mapping->start, mapping->end);

        fd = keep_if_inode(open_regular_file(path), mapping->inode);
    }
    return fd;
}

static struct module *module_of_file(struct modules *modules, int fd, const char *path,
                                     struct file_view *view)
{
    struct stat status = {0};
    void *module;

    fstat(fd, &status);
    g_autofree char *key =
        g_strdup_printf("%lx %lx %lx %lx.%lx", status.st_dev, status.st_ino, status.st_size,
                        status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    if (g_hash_table_lookup_extended(modules->by_file, key, NULL, &module)) {
        close(fd);
        return module;
    }
    module = module_open(fd, path, view, NULL);
    g_hash_table_insert(modules->by_file, g_steal_pointer(&key), module);
    return module;
}

struct module *modules_open(struct modules *modules, const struct process_event *mapping,
                            struct file_view *view)
{
    if (strcmp(mapping->path, "[vdso]") == 0)
        return mapping->start > UINT32_MAX ? modules->vdso : NULL;
    if (!mapping->inode)
        return NULL;

    g_autofree char *path = g_strdup(mapping->path);
    int fd = open_mapped_file(mapping);

    if (g_str_has_suffix(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    if (fd < 0 && view)
        fd = keep_if_inode(file_view_open(view, path), mapping->inode);
    return fd < 0 ? NULL : module_of_file(modules, fd, path, view);
}
