#include "target/launch/shims.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/rights.h"
#include "target/launch/caller.h"

#define INSTALLED_FOLDER "../lib/ompbpf"
#define PUBLIC_MODE 0755

static const struct {
    const char *file;
    const char *variable;
    const char *special; /* characters that split or expand that variable, and have no escape */
} shims[] = {
    [SHIM_PLAIN] = {"libompbpf.so", "OMP_TOOL_LIBRARIES", ":$"},
    [SHIM_LOCKS] = {"libompbpf-locks.so", "LD_PRELOAD", ":$ "},
};

char *shim_find(enum shim shim, GError **error)
{
    static const char *const places[] = {".", INSTALLED_FOLDER};
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);

    if (!program)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(program);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *relative = g_build_filename(places[i], shims[shim].file, NULL);
        g_autofree char *path = g_canonicalize_filename(relative, folder);

        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    fail(error, "cannot find %s in %s or its " INSTALLED_FOLDER "\nrun `make` or `make install`",
         shims[shim].file, folder);
    return NULL;
}

static bool is_loadable(enum shim shim, const char *path)
{
    struct statvfs mount;

    return !strpbrk(path, shims[shim].special) && statvfs(path, &mount) == 0 &&
           !(mount.f_flag & ST_NOEXEC) && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0;
}

/* In a shared place such as /tmp, someone else may have made the folder first. */
static bool make_own_folder(const char *folder, uid_t owner)
{
    struct stat status;

    if (mkdir(folder, PUBLIC_MODE) == 0)
        chmod(folder, PUBLIC_MODE);
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == owner &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static bool holds(const char *path, const char *bytes, size_t size)
{
    g_autofree char *contents = NULL;
    size_t length;

    return g_file_get_contents(path, &contents, &length, NULL) && length == size &&
           memcmp(contents, bytes, size) == 0;
}

/*
 * The copy is named by its contents and stays, since the command and its children may load it long
 * after ompbpf has gone.
 */
static char *copy_to_loadable_place(enum shim shim, const char *bytes, size_t size, uid_t owner)
{
    const char *const places[] = {g_get_tmp_dir(), "/tmp", "/var/tmp", "/dev/shm"};
    g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)bytes, size);
    g_autofree char *name = g_strdup_printf("ompbpf-%u-%.16s", owner, digest);

    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *folder = g_build_filename(places[i], name, NULL);
        g_autofree char *path = g_build_filename(folder, shims[shim].file, NULL);

        if (g_path_is_absolute(path) && is_loadable(shim, places[i]) &&
            make_own_folder(folder, owner) &&
            (holds(path, bytes, size) || g_file_set_contents(path, bytes, (gssize)size, NULL)))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static char *find_loadable(enum shim shim, GError **error)
{
    const struct identity *invoker = identity_of_invoker();
    g_autofree char *path = shim_find(shim, error);
    g_autofree char *bytes = NULL;
    size_t size;

    if (!path || !g_file_get_contents(path, &bytes, &size, error))
        return NULL;
    identity_enter(invoker);
    char *loadable = is_loadable(shim, path)
                         ? g_strdup(path)
                         : copy_to_loadable_place(shim, bytes, size, identity_uid(invoker));
    identity_leave();
    if (!loadable)
        fail(error,
             "the command could not load %s, and there is nowhere to copy it\n"
             "set TMPDIR to a folder that allows executables, or run `make install`",
             path);
    return loadable;
}

static bool is_shim(const char *path, enum shim shim)
{
    g_autofree char *name = g_path_get_basename(path);

    return strcmp(name, shims[shim].file) == 0;
}

static const char *own_tool(void)
{
    const char *tools = g_environ_getenv(caller_environment(), shims[SHIM_PLAIN].variable);

    return tools && *tools && (strchr(tools, ':') || !is_shim(tools, SHIM_PLAIN)) ? tools : NULL;
}

static char *why_no_ompt(void)
{
    const char *setting = g_environ_getenv(caller_environment(), "OMP_TOOL");

    if (setting && g_ascii_strcasecmp(setting, "disabled") == 0)
        return g_strdup("OMP_TOOL is disabled, so OpenMP's state comes from stacks");
    if (own_tool())
        return g_strdup_printf("your OMPT tool (OMP_TOOL_LIBRARIES=%s) stays in place, so "
                               "OpenMP's state comes from stacks",
                               own_tool());
    return NULL;
}

/* Last in the list, so that the user's own allocator, sanitizer or tool keeps its place. */
static char *preload_list_with(const char *path)
{
    const char *current = g_environ_getenv(caller_environment(), shims[SHIM_LOCKS].variable);
    g_auto(GStrv) libraries = g_strsplit_set(current ? current : "", ": ", -1);
    GString *list = g_string_new(NULL);

    for (char **library = libraries; *library; library++) {
        if (**library && !is_shim(*library, SHIM_LOCKS))
            g_string_append_printf(list, "%s:", *library);
    }
    return g_string_free(g_string_append(list, path), FALSE);
}

/* gcc's AddressSanitizer ends a program in which any library is loaded before it. */
static char **allow_preloading_before_asan(char **environment)
{
    g_autofree char *options =
        g_strjoin(":", "verify_asan_link_order=0",
                  g_environ_getenv(caller_environment(), "ASAN_OPTIONS"), NULL);

    return g_environ_setenv(environment, "ASAN_OPTIONS", options, TRUE);
}

char **shim_environment(enum shim shim, char **remark, GError **error)
{
    *remark = shim == SHIM_NONE ? NULL : why_no_ompt();
    if (shim == SHIM_NONE || (shim == SHIM_PLAIN && *remark))
        return g_strdupv(caller_environment());

    g_autofree char *path = find_loadable(shim, error);
    if (!path)
        return NULL;
    g_autofree char *value = shim == SHIM_LOCKS ? preload_list_with(path) : g_strdup(path);
    char **environment =
        g_environ_setenv(g_strdupv(caller_environment()), shims[shim].variable, value, TRUE);
    return shim == SHIM_LOCKS ? allow_preloading_before_asan(environment) : environment;
}
