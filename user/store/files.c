#include "store/files.h"

#include <errno.h>
#include <unistd.h>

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
