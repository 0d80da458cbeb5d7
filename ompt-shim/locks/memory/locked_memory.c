/* mlockall() as if the shim were not there: its memory must not use up the program's limit. */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "ompt-shim/locks/libc.h"
#include "ompt-shim/locks/memory/growth.h"

/* The linker's names for the shim's own bounds. */
extern __attribute__((visibility("hidden"))) char __ehdr_start[], _end[];

enum action {
    MEASURE_PROGRAM,
    LOCK_PROGRAM,
    UNLOCK_SHIM,
};

/* Where the shim's part of a mapping ends. Its zeroed data can be merged with what follows. */
static char *end_of_own_part(char *start, char *end)
{
    struct table_header *table = published_table();
    char *own_end = _end + -(uintptr_t)_end % SHIM_PAGE_SIZE;

    if (start >= __ehdr_start && start < own_end)
        return end < own_end ? end : own_end;
    return table && growth_has_mapped((struct lock_table *)table, start) ? end : start;
}

/* Moves *text past the number and its separator. */
static char *parse_address(const char **text)
{
    uintptr_t address = 0;

    for (char digit; (digit = *(*text)++) >= '0';)
        address = 16 * address + (digit >= 'a' ? digit - 'a' + 10 : digit - '0');
    return (char *)address;
}

/* Old libraries have 2 MiB between their segments, and the shim can bring two such libraries. */
static bool is_gap_in_file(const char *permissions_and_path)
{
    return strncmp(permissions_and_path, "---p", 4) == 0 && strchr(permissions_and_path, '/');
}

/* Returns the size of the program's part. Like mlockall(), it ignores what cannot be locked. */
static size_t act_on_mapping(const char *line, enum action action, int flags)
{
    char *start = parse_address(&line);
    char *end = parse_address(&line);
    char *boundary = is_gap_in_file(line) ? end : end_of_own_part(start, end);

    if (action == LOCK_PROGRAM)
        mlock2(boundary, end - boundary, flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
    if (action == UNLOCK_SHIM)
        munlock(start, boundary - start);
    return end - boundary;
}

/* Not stdio, which would grow the heap. Returns 0 without /proc. */
static size_t act_on_mappings(enum action action, int flags)
{
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    char line[128] = ""; /* up to the start of the path */
    size_t used = 0;
    size_t total = 0;
    char text[512];

    for (ssize_t length; (length = read(maps, text, sizeof(text))) > 0;) {
        for (const char *next = text; next < text + length; next++) {
            if (*next == '\n') {
                line[used] = '\0';
                total += act_on_mapping(line, action, flags);
                used = 0;
            } else if (used < sizeof(line) - 1) {
                line[used++] = *next;
            }
        }
    }
    close(maps);
    return total;
}

static bool lock_program_alone(int flags)
{
    size_t size = act_on_mappings(MEASURE_PROGRAM, flags);
    struct rlimit limit;

    if (!size || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || size > limit.rlim_cur)
        return false;
    act_on_mappings(LOCK_PROGRAM, flags);
    return !(flags & MCL_FUTURE) || libc()->mlockall(flags & ~MCL_CURRENT) == 0;
}

SHIM_EXPORT int mlockall(int flags)
{
    int saved_errno = errno;

    if (libc()->mlockall(flags) == 0) {
        act_on_mappings(UNLOCK_SHIM, flags);
    } else if (errno != ENOMEM) {
        return -1;
    } else if (!lock_program_alone(flags)) {
        errno = ENOMEM;
        return -1;
    }
    errno = saved_errno;
    return 0;
}
