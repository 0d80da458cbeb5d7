#include "store/new_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "store/earlier_files.h"
#include "store/files.h"

static bool fail_with_errno(const char *name, GError **error)
{
    return fail(error, "cannot write %s: %s\nuse -o with a path that you can write to", name,
                g_strerror(errno));
}

static bool create_temporary(struct new_file *file, GError **error)
{
    g_autofree char *folder = g_canonicalize_filename(g_get_tmp_dir(), NULL);

    file->streamed = true;
    file->path = g_build_filename(folder, "ompbpf-XXXXXX", NULL);
    file->fd = mkostemp(file->path, O_CLOEXEC);
    return file->fd >= 0 ||
           fail(error,
                "cannot create a file in %s: %s\nset TMPDIR to a folder that you can write to",
                folder, g_strerror(errno));
}

static bool create_named(struct new_file *file, GError **error)
{
    file->fd = open(file->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file->fd < 0)
        return errno == EEXIST ? fail_in_use(file->name, error)
                               : fail_with_errno(file->name, error);
    mark_as_being_written(file->fd);
    return true;
}

/* Takes a path with no links, or NULL with errno set. */
static bool create_for(struct new_file *file, char *real_path, GError **error)
{
    g_autofree char *path = real_path;

    if (!path)
        return fail_with_errno(file->name, error);
    if (is_companion_of_profile(path))
        return fail(error,
                    "cannot write %s: it would be taken for a part of another profile\nuse -o with "
                    "another name",
                    file->name);
    file->path = earlier_files_make_room(path, error);
    file->pending = file->path && !g_str_equal(file->path, path);
    return file->path && create_named(file, error);
}

/* With the links resolved, as SQLite keeps the journal beside the real file. */
static char *real_path_of_new_file(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *real_folder = *path ? realpath(folder, NULL) : NULL;

    return real_folder ? g_build_filename(real_folder, base, NULL) : NULL;
}

static bool is_null_device(const struct stat *status)
{
    struct stat null;

    return S_ISCHR(status->st_mode) && stat("/dev/null", &null) == 0 &&
           status->st_rdev == null.st_rdev;
}

static bool create_at(struct new_file *file, const char *path, GError **error)
{
    struct stat status;

    if (stat(path, &status) != 0) {
        if (errno != ENOENT)
            return fail_with_errno(path, error);
        if (lstat(path, &status) == 0)
            return fail(error, "cannot write %s: it is a link to nothing\nremove the link", path);
        return create_for(file, real_path_of_new_file(path), error);
    }
    if (is_null_device(&status))
        return create_temporary(file, error);
    if (S_ISDIR(status.st_mode))
        return fail(error, "cannot write %s: it is a folder\ngive -o the name of a file", path);
    if (!S_ISREG(status.st_mode))
        return fail(
            error, "cannot write %s: it is not a regular file\nto write to a pipe, use -o -", path);
    return create_for(file, realpath(path, NULL), error);
}

static bool create_for_stdout(struct new_file *file, GError **error)
{
    if (isatty(STDOUT_FILENO))
        return fail(error, "will not write a profile to a terminal\n"
                           "redirect standard output, or give -o the name of a file");
    return create_temporary(file, error);
}

struct new_file *new_file_create(const char *path, GError **error)
{
    struct new_file *file = g_new0(struct new_file, 1);

    file->fd = -1;
    file->to_stdout = strcmp(path, STANDARD_STREAM_PATH) == 0;
    file->name = file->to_stdout ? g_strdup_printf("a temporary file in %s", g_get_tmp_dir())
                                 : g_strdup(path);
    if (file->to_stdout ? create_for_stdout(file, error) : create_at(file, path, error))
        return file;
    new_file_discard(file);
    return NULL;
}

bool new_file_hide(struct new_file *file)
{
    if (file->streamed)
        unlink(file->path);
    return file->streamed;
}

bool new_file_has_moved(const struct new_file *file)
{
    return !file->streamed && !is_open_as(file->path, file->fd);
}

static bool restore(struct new_file *file, GError **error)
{
    int removed = file->fd;
    bool restored = create_named(file, error) &&
                    ((lseek(removed, 0, SEEK_SET) == 0 && copy_to_end(removed, file->fd)) ||
                     fail_with_errno(file->name, error));

    close(removed);
    return restored;
}

bool new_file_follow(struct new_file *file, GError **error)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", file->fd);
    g_autofree char *path = g_file_read_link(link, NULL);

    if (!path || !is_open_as(path, file->fd))
        return restore(file, error);
    /* Under a name that the user chose, it stays. A folder's new name changes nothing. */
    file->pending &= g_str_equal(strrchr(path, '/'), strrchr(file->path, '/'));
    g_free(file->path);
    file->path = g_steal_pointer(&path);
    return true;
}

static bool take_place(struct new_file *file, bool is_run, GError **error)
{
    g_autofree char *path = g_strndup(file->path, strlen(file->path) - strlen(NEW_SUFFIX));

    if (is_run && !earlier_files_may_yield(path))
        return true;
    if (fsync(file->fd) != 0)
        return fail_with_errno(file->name, error);
    if (!earlier_files_yield(path, error))
        return false;
    g_free(file->path);
    file->path = g_steal_pointer(&path);
    return true;
}

/* Keeps to the user's spelling where that leads to the file. */
static void update_name(struct new_file *file)
{
    if (is_open_as(file->name, file->fd))
        return;

    g_autofree char *pending = g_strconcat(file->name, NEW_SUFFIX, NULL);
    g_free(file->name);
    file->name = g_strdup(is_open_as(pending, file->fd) ? pending : file->path);
}

bool new_file_finish(struct new_file *file, bool is_run, GError **error)
{
    if (file->streamed)
        return !file->to_stdout || copy_to_end(file->fd, STDOUT_FILENO) ||
               fail(error, "cannot write to standard output: %s", g_strerror(errno));

    bool finished = !file->pending || take_place(file, is_run, error);
    update_name(file);
    return finished;
}

void new_file_free(struct new_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->name);
    g_free(file->path);
    g_free(file);
}

void new_file_discard(struct new_file *file)
{
    if (file->fd >= 0 && is_open_as(file->path, file->fd))
        remove_with_journal(file->path);
    new_file_free(file);
}
