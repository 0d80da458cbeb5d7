#include "record/destination.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/procfs.h"
#include "base/rights.h"
#include "output/output_file.h"
#include "profile/store.h"

struct destination {
    char *path;
    struct profile_writer *writer;
    struct output_file *stream; /* if set, path is in spool_folder */
    char *spool_folder;
};

static char *expand_pattern(const char *pattern, pid_t target, GError **error)
{
    g_autoptr(GString) path = g_string_new(NULL);
    int32_t rank = procfs_mpi_rank(target);

    for (const char *at = pattern; *at; at++) {
        if (at[0] != '%' || !at[1] || !strchr("hpr%", at[1])) {
            g_string_append_c(path, *at);
        } else if (*++at == '%') {
            g_string_append_c(path, '%');
        } else if (*at == 'h') {
            g_string_append(path, g_get_host_name());
        } else if (*at == 'r' && rank < 0) {
            fail(error, "-o has %%r, but the target's environment holds no MPI rank\n"
                        "start it from mpirun or srun (through `sudo -E`, if any), or use %%p");
            return NULL;
        } else {
            g_string_append_printf(path, "%d", *at == 'r' ? rank : target);
        }
    }
    return g_strdup(path->str);
}

bool destination_is_standard_output(const char *pattern)
{
    static const char *const names[] = {"-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", NULL};

    return g_strv_contains(names, pattern);
}

static bool is_stream(const char *path)
{
    struct stat status;

    return destination_is_standard_output(path) ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static bool open_stream(struct destination *destination, GError **error)
{
    g_autofree char *name = g_steal_pointer(&destination->path);

    destination->stream = output_file_open(name, (const char *[]){NULL}, error);
    if (!destination->stream)
        return false;
    if (isatty(fileno(output_file_stream(destination->stream))))
        return fail(error, "refusing to write a profile to a terminal\n"
                           "redirect the output, or name a file with -o");
    return true;
}

struct destination *destination_new(const char *pattern, pid_t target, GError **error)
{
    struct destination *destination = g_new0(struct destination, 1);

    destination->path = expand_pattern(pattern, target, error);
    if (!destination->path || (is_stream(destination->path) && !open_stream(destination, error)))
        g_clear_pointer(&destination, destination_free);
    return destination;
}

const char *destination_path(const struct destination *destination)
{
    return destination->stream ? NULL : destination->path;
}

bool destination_open(struct destination *destination, struct profile *profile, GError **error)
{
    if (destination->stream) {
        identity_enter(identity_of_invoker());
        destination->spool_folder = g_dir_make_tmp("ompbpf-XXXXXX", error);
        identity_leave();
        if (!destination->spool_folder)
            return false;
        destination->path = g_build_filename(destination->spool_folder, DEFAULT_PROFILE_PATH, NULL);
    }
    destination->writer = profile_writer_open(destination->path, profile, error);
    return destination->writer;
}

bool destination_commit(struct destination *destination, GError **error)
{
    return profile_writer_commit(destination->writer, error);
}

static void remove_spool(struct destination *destination)
{
    if (!destination->spool_folder)
        return;
    identity_enter(identity_of_invoker());
    unlink(destination->path);
    rmdir(destination->spool_folder);
    identity_leave();
    g_clear_pointer(&destination->spool_folder, g_free);
}

/* The spool is unlinked first, so that nothing stays behind if a stalled reader gets us killed. */
static bool send_spool(struct destination *destination, GError **error)
{
    FILE *out = output_file_stream(destination->stream);
    char block[BUFSIZ];
    ssize_t size;

    identity_enter(identity_of_invoker());
    int spool = open_regular_file(destination->path);
    identity_leave();
    remove_spool(destination);
    while ((size = read(spool, block, sizeof(block))) > 0 && !ferror(out))
        fwrite(block, 1, size, out);
    int number = errno;
    close(spool);
    if (size < 0)
        return fail(error, "cannot read %s back: %s", destination->path, g_strerror(number));
    errno = number;
    return output_file_commit(destination->stream, error);
}

bool destination_close(struct destination *destination, GError **error)
{
    if (!profile_writer_close(g_steal_pointer(&destination->writer), error))
        return false;
    return !destination->stream || send_spool(destination, error);
}

void destination_free(struct destination *destination)
{
    if (!destination)
        return;
    g_clear_pointer(&destination->writer, profile_writer_discard);
    remove_spool(destination);
    output_file_free(destination->stream);
    g_free(destination->path);
    g_free(destination);
}
