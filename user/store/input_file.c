#include "store/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "store/files.h"
#include "store/format.h"

#define LOCK_WAIT_MS 5000

static bool check_header(const struct file_header *header, size_t size, const char *name,
                         GError **error)
{
    uint32_t version = GUINT32_FROM_BE(header->user_version);

    if (size == 0)
        return fail(error, "%s is empty\nmake a profile with `ompbpf record`", name);
    if (size < sizeof(*header) || !is_profile_header(header))
        return fail(error, "%s is not an ompbpf profile\nmake one with `ompbpf record`", name);
    if (version > FORMAT_VERSION)
        return fail(error,
                    "%s is in format %u, and this ompbpf reads formats up to %d\n"
                    "read it with a newer ompbpf",
                    name, version, FORMAT_VERSION);
    if (version == 0 || header->read_version != 1)
        return fail_damaged(error, name, "its header is not valid");
    return true;
}

static bool read_header(const char *path, const char *name, struct file_header *header,
                        GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = fd < 0 ? -1 : read(fd, header, sizeof(*header));
    int read_error = errno;

    if (fd >= 0)
        close(fd);
    if (size < 0)
        return fail(error, "cannot read %s: %s", name, g_strerror(read_error));
    return check_header(header, size, name, error);
}

/* SQLite would read the missing part of a last page as zeros. */
static bool is_truncated(const char *path, const struct file_header *header)
{
    off_t page_size = GUINT16_FROM_BE(header->page_size);
    struct stat status;

    return stat(path, &status) == 0 &&
           status.st_size < page_size * GUINT32_FROM_BE(header->page_count);
}

/* Sets *interrupted instead of an error if a journal has to be rolled back first. */
static struct database *open_checked(const char *path, const char *name, bool *interrupted,
                                     GError **error)
{
    struct file_header header = {0};

    if (!read_header(path, name, &header, error))
        return NULL;

    g_autoptr(Database) database = database_open(path, name, false, error);
    if (!database)
        return NULL;
    sqlite3_busy_timeout(database->connection, LOCK_WAIT_MS);
    if (!sqlite3_exec(database->connection, "PRAGMA schema_version", NULL, NULL, NULL)) {
        if (!is_truncated(path, &header))
            return g_steal_pointer(&database);
    } else if (interrupted &&
               sqlite3_extended_errcode(database->connection) == SQLITE_READONLY_ROLLBACK) {
        *interrupted = true;
        return NULL;
    }
    if (is_truncated(path, &header))
        fail_damaged(error, name, "its end is missing");
    else
        database_fail(database, error);
    return NULL;
}

/* Writes a new file: the prefix, the rest of `from`, and then `padding` zeros. */
static bool copy_file(const void *prefix, size_t prefix_size, int from, off_t padding,
                      const char *path)
{
    int to = from < 0 ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (to < 0)
        return false;
    bool copied = write(to, prefix, prefix_size) == (ssize_t)prefix_size && copy_to_end(from, to) &&
                  ftruncate(to, lseek(to, 0, SEEK_CUR) + padding) == 0;
    return close(to) == 0 && copied;
}

static bool copy_path(const char *from_path, off_t padding, const char *path)
{
    int from = open(from_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool copied = copy_file("", 0, from, padding, path);

    if (from >= 0)
        close(from);
    return copied;
}

static bool fail_to_copy(const char *name, GError **error)
{
    return fail(error, "cannot copy %s to %s: %s\nset TMPDIR to a folder that has room for it",
                name, g_get_tmp_dir(), g_strerror(errno));
}

static bool copy_standard_input(const char *copy, const char *name, GError **error)
{
    struct file_header header = {0};
    size_t size = 0;

    if (isatty(STDIN_FILENO))
        return fail(error, "standard input is a terminal\nname a profile, or pipe one in");
    for (ssize_t got = 1; got > 0 && size < sizeof(header); size += MAX(got, 0))
        got = read(STDIN_FILENO, (char *)&header + size, sizeof(header) - size);
    return check_header(&header, size, name, error) &&
           (copy_file(&header, size, STDIN_FILENO, 0, copy) || fail_to_copy(name, error));
}

static bool copy_and_roll_back(const char *path, const char *copy, const char *name, GError **error)
{
    g_autofree char *journal = g_strconcat(path, JOURNAL_SUFFIX, NULL);
    g_autofree char *journal_copy = g_strconcat(copy, JOURNAL_SUFFIX, NULL);
    /* A journal's last bytes can name another file, which SQLite deletes. Zeros name none. */
    const off_t trailer_size = 16;

    if (!copy_path(path, 0, copy) || !copy_path(journal, trailer_size, journal_copy))
        return fail_to_copy(name, error);

    g_autoptr(Database) database = database_open(copy, name, true, error);
    return database && (database_run(database, NULL, "PRAGMA schema_version") ||
                        fail_damaged(error, name, "its last commit cannot be undone"));
}

/* The copy has no name once it is open, so nothing is left behind. NULL is standard input. */
static struct database *open_copy(const char *path, const char *name, GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("ompbpf-XXXXXX", NULL);

    if (!folder) {
        fail_to_copy(name, error);
        return NULL;
    }

    g_autofree char *absolute_folder = g_canonicalize_filename(folder, NULL);
    g_autofree char *copy = g_build_filename(absolute_folder, "profile", NULL);
    g_autofree char *journal = g_strconcat(copy, JOURNAL_SUFFIX, NULL);
    bool copied =
        path ? copy_and_roll_back(path, copy, name, error) : copy_standard_input(copy, name, error);
    struct database *database = copied ? open_checked(copy, name, NULL, error) : NULL;
    unlink(journal);
    unlink(copy);
    rmdir(folder);
    return database;
}

/* Opening a FIFO would hang, and SQLite opens these by itself. */
static bool check_companions(const char *path, const char *name, GError **error)
{
    g_autofree char *journal = g_strconcat(path, JOURNAL_SUFFIX, NULL);
    g_autofree char *log = g_strconcat(path, LOG_SUFFIX, NULL);
    struct stat status;

    if (lstat(journal, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, "cannot read %s: %s is not its journal\nmove that away", name, journal);
    if (lstat(log, &status) == 0)
        return fail(error, "cannot read %s: %s is not part of a profile\nmove that away", name,
                    log);
    return true;
}

static bool check_regular(const char *path, GError **error)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return fail(error, "cannot read %s: %s%s", path, g_strerror(errno),
                    errno == ENOENT ? "\nname a profile, or make one with `ompbpf record`" : "");
    if (S_ISDIR(status.st_mode))
        return fail(error, "%s is a folder, not an ompbpf profile", path);
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s is not a regular file\nto read a profile from a pipe, name it -",
                    path);
    return true;
}

struct database *input_file_open(const char *path, GError **error)
{
    if (strcmp(path, STANDARD_STREAM_PATH) == 0)
        return open_copy(NULL, "standard input", error);
    if (!check_regular(path, error))
        return NULL;

    g_autofree char *real_path = realpath(path, NULL);
    if (!real_path) {
        fail(error, "cannot read %s: %s", path, g_strerror(errno));
        return NULL;
    }
    if (!check_companions(real_path, path, error))
        return NULL;

    bool interrupted = false;
    struct database *database = open_checked(real_path, path, &interrupted, error);
    return interrupted ? open_copy(real_path, path, error) : database;
}
