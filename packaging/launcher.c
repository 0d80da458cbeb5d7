/*
 * bin/ompbpf of the portable archive. It starts the real program with the loader and the libraries
 * that lie beside it. A script could not: a shell changes the environment of the user's command.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CANNOT_START 125

int main(int argc, char **argv)
{
    char self[PATH_MAX];
    char folder[PATH_MAX + sizeof("/../lib/ompbpf")];
    char loader[sizeof(folder) + sizeof("/ompbpf")];
    char program[sizeof(folder) + sizeof("/program")];

    if (!realpath("/proc/self/exe", self)) {
        perror("ompbpf: cannot find itself through /proc");
        return CANNOT_START;
    }
    (void)snprintf(folder, sizeof(folder), "%.*s/../lib/ompbpf", (int)(strrchr(self, '/') - self),
                   self);
    /* The process is named after this file. */
    (void)snprintf(loader, sizeof(loader), "%s/ompbpf", folder);
    (void)snprintf(program, sizeof(program), "%s/program", folder);

    char *head[] = {loader, "--library-path", "$ORIGIN", "--argv0", self, program};
    size_t head_count = sizeof(head) / sizeof(*head);
    char *words[head_count + argc];

    memcpy(words, head, sizeof(head));
    memcpy(words + head_count, argv + 1, argc * sizeof(*argv));
    execv(loader, words);
    (void)fprintf(stderr,
                  "ompbpf: cannot run %s: %s\n  keep the archive's folders together, and link to "
                  "bin/ompbpf\n",
                  loader, strerror(errno));
    return CANNOT_START;
}
