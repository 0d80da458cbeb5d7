#include "base/file_copy.h"

#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

int file_copy_to_memory(int fd, off_t max_size)
{
    struct stat status;
    off_t offset = 0;

    if (fstat(fd, &status) || status.st_size > max_size)
        return -1;

    int copy = memfd_create("copy", MFD_CLOEXEC);
    if (copy < 0 || sendfile(copy, fd, &offset, status.st_size) == status.st_size)
        return copy;
    close(copy);
    return -1;
}
