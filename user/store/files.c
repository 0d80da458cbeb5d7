#include "store/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/rights.h"
#include "store/format.h"

/* SQLite's own locks are on other bytes. */
static const struct flock writer_mark = {.l_type = F_WRLCK, .l_len = 1};

bool is_profile_header(const struct file_header *header)
{
    return memcmp(header->magic, "SQLite format 3", sizeof(header->magic)) == 0 &&
           GUINT32_FROM_BE(header->application_id) == FORMAT_APPLICATION_ID;
}

static bool read_start(const char *path, void *bytes, size_t size)
{
    int fd = open_regular_file(path);

    if (fd < 0)
        return false;
    bool is_whole = pread(fd, bytes, size, 0) == (ssize_t)size;
    close(fd);
    return is_whole;
}

bool is_profile(const char *path)
{
    struct file_header header;

    return read_start(path, &header, sizeof(header)) && is_profile_header(&header);
}

bool is_journal(const char *path)
{
    static const uint8_t magic[] = {0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7};
    uint8_t start[sizeof(magic)];

    return read_start(path, start, sizeof(start)) && memcmp(start, magic, sizeof(magic)) == 0;
}

bool is_companion_of_profile(const char *path)
{
    if (!g_str_has_suffix(path, JOURNAL_SUFFIX) && !g_str_has_suffix(path, LOG_SUFFIX))
        return false;

    g_autofree char *owner = g_strndup(path, strrchr(path, '-') - path);
    return is_profile(owner);
}

bool is_open_as(const char *path, int fd)
{
    struct stat named;
    struct stat opened;

    return stat(path, &named) == 0 && fstat(fd, &opened) == 0 && named.st_dev == opened.st_dev &&
           named.st_ino == opened.st_ino;
}

void mark_as_being_written(int fd)
{
    fcntl(fd, F_OFD_SETLK, &writer_mark);
}

bool is_being_written(const char *path)
{
    struct flock holder = writer_mark;
    int fd = open_regular_file(path);

    if (fd < 0)
        return false;
    bool held = fcntl(fd, F_OFD_GETLK, &holder) == 0 && holder.l_type != F_UNLCK;
    close(fd);
    return held;
}

bool fail_in_use(const char *name, GError **error)
{
    return fail(error,
                "cannot write %s: another ompbpf is writing it\n"
                "give each its own file with -o, where %%h, %%p and %%r are host, pid and rank",
                name);
}

void remove_with_journal(const char *path)
{
    g_autofree char *journal = g_strconcat(path, JOURNAL_SUFFIX, NULL);

    unlink(path);
    unlink(journal);
}

static bool write_all(int fd, const char *bytes, size_t size)
{
    while (size) {
        ssize_t written = write(fd, bytes, size);

        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return false;
        bytes += written;
        size -= written;
    }
    return true;
}

bool copy_to_end(int from, int to)
{
    char buffer[1 << 16];

    for (;;) {
        ssize_t size = read(from, buffer, sizeof(buffer));

        if (size < 0 && errno == EINTR)
            continue;
        if (size <= 0)
            return size == 0;
        if (!write_all(to, buffer, size))
            return false;
    }
}
