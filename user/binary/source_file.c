#include "binary/source_file.h"

#include <sys/stat.h>
#include <unistd.h>

#define MAX_SOURCE_SIZE (16 << 20)

GBytes *source_file_read(int fd)
{
    struct stat status;
    GBytes *text = NULL;

    if (fd < 0)
        return NULL;
    if (!fstat(fd, &status) && status.st_size <= MAX_SOURCE_SIZE) {
        g_autofree char *bytes = g_malloc(status.st_size + 1);

        if (read(fd, bytes, status.st_size) == status.st_size)
            text = g_bytes_new_take(g_steal_pointer(&bytes), status.st_size);
    }
    close(fd);
    return text;
}

char *source_file_checksum(GBytes *text)
{
    return g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, text);
}
