#include "store/new_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "store/files.h"

#define ASIDE_SUFFIX ".old.replaced"

/* Held while a file is being written. SQLite's own locks are on other bytes. */
static const struct flock writer_mark = {.l_type = F_WRLCK, .l_len = 1};

static bool fail_with_errno(const char *name, GError **error)
{
    return fail(error, "cannot write %s: %s\nuse -o with a path that you can write to", name,
                g_strerror(errno));
}

/* A journal belongs to its file: left behind, it would be rolled back into the next one. */
static bool move(const char *path, const char *from_suffix, const char *to_suffix)
{
    g_autofree char *from = g_strconcat(path, from_suffix, NULL);
    g_autofree char *to = g_strconcat(path, to_suffix, NULL);
    g_autofree char *from_journal = g_strconcat(from, JOURNAL_SUFFIX, NULL);
    g_autofree char *to_journal = g_strconcat(to, JOURNAL_SUFFIX, NULL);

    if (rename(from, to) != 0)
        return false;
    if (rename(from_journal, to_journal) != 0)
        unlink(to_journal);
    return true;
}

static void remove_with_journal(const char *path, const char *suffix)
{
    g_autofree char *file = g_strconcat(path, suffix, NULL);
    g_autofree char *journal = g_strconcat(file, JOURNAL_SUFFIX, NULL);

    unlink(file);
    unlink(journal);
}

static bool is_being_written(const char *path)
{
    struct flock holder = writer_mark;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return false;
    bool held = fcntl(fd, F_OFD_GETLK, &holder) == 0 && holder.l_type != F_UNLCK;
    close(fd);
    return held;
}

static bool fail_in_use(const char *name, GError **error)
{
    return fail(error,
                "cannot write %s: another ompbpf is writing it\n"
                "give each its own file with -o, where %%h, %%p and %%r are host, pid and rank",
                name);
}

static bool displace(struct new_file *file, GError **error)
{
    g_autofree char *old = g_strconcat(file->path, OLD_SUFFIX, NULL);
    struct stat status;

    if (is_being_written(file->path))
        return fail_in_use(file->name, error);
    if (lstat(old, &status) == 0) {
        if (!S_ISREG(status.st_mode))
            return fail(error,
                        "cannot keep %s as %s, which is not a regular file\n"
                        "move that away, or use -o with another path",
                        file->name, old);
        file->aside = move(file->path, OLD_SUFFIX, ASIDE_SUFFIX);
    }
    file->displaced = move(file->path, "", OLD_SUFFIX);
    return file->displaced || fail_with_errno(file->name, error);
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
    g_autofree char *journal = g_strconcat(file->path, JOURNAL_SUFFIX, NULL);

    file->fd = open(file->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file->fd < 0)
        return errno == EEXIST ? fail_in_use(file->name, error)
                               : fail_with_errno(file->name, error);
    fcntl(file->fd, F_OFD_SETLK, &writer_mark);
    unlink(journal);
    return true;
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
        file->path = real_path_of_new_file(path);
        return file->path ? create_named(file, error) : fail_with_errno(path, error);
    }
    if (is_null_device(&status))
        return create_temporary(file, error);
    if (S_ISDIR(status.st_mode))
        return fail(error, "cannot write %s: it is a folder\ngive -o the name of a file", path);
    if (!S_ISREG(status.st_mode))
        return fail(
            error, "cannot write %s: it is not a regular file\nto write to a pipe, use -o -", path);
    file->path = realpath(path, NULL);
    if (!file->path)
        return fail_with_errno(path, error);
    return displace(file, error) && create_named(file, error);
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

void new_file_keep(struct new_file *file)
{
    if (file->aside)
        remove_with_journal(file->path, ASIDE_SUFFIX);
    file->aside = false;
}

static void new_file_free(struct new_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->name);
    g_free(file->path);
    g_free(file);
}

bool new_file_finish(struct new_file *file, GError **error)
{
    bool delivered = !file->to_stdout || copy_to_end(file->fd, STDOUT_FILENO) ||
                     fail(error, "cannot write to standard output: %s", g_strerror(errno));

    new_file_keep(file);
    new_file_free(file);
    return delivered;
}

void new_file_discard(struct new_file *file)
{
    if (file->fd >= 0)
        remove_with_journal(file->path, "");
    if (file->displaced)
        move(file->path, OLD_SUFFIX, "");
    if (file->aside)
        move(file->path, ASIDE_SUFFIX, OLD_SUFFIX);
    new_file_free(file);
}
