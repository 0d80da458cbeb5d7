#include "print/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/rights.h"
#include "store/files.h"

#define MAX_LINKS 40

struct output_file {
    char *name;      /* for messages */
    char *target;    /* the path, with its links followed */
    char *temporary; /* NULL when writing in place, and once committed */
    FILE *stream;
};

/* The newest temporary file, for the signal handler. */
static const char *volatile unfinished_path;

static void remove_unfinished_and_end(int number)
{
    if (unfinished_path)
        unlink(unfinished_path);
    signal(number, SIG_DFL);
    raise(number);
}

/* A signal that is ignored or handled already is left so. */
static void remove_if_interrupted(const char *path)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    struct sigaction action;

    unfinished_path = path;
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            signal(endings[i], remove_unfinished_and_end);
    }
}

static void forget_temporary(struct output_file *file)
{
    if (unfinished_path == file->temporary)
        unfinished_path = NULL;
    g_clear_pointer(&file->temporary, g_free);
}

static bool is_same_file(const struct stat *left, const struct stat *right)
{
    return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}

static bool is_dash(const char *path)
{
    return strcmp(path, "-") == 0;
}

static bool stat_path(const char *path, int fd_for_dash, struct stat *status)
{
    return (is_dash(path) ? fstat(fd_for_dash, status) : stat(path, status)) == 0;
}

static bool is_input(const struct stat *output, const char *const *inputs)
{
    for (struct stat input; *inputs; inputs++) {
        if (stat_path(*inputs, STDIN_FILENO, &input) && S_ISREG(input.st_mode) &&
            is_same_file(&input, output))
            return true;
    }
    return false;
}

/* /dev/stdout and /dev/fd/N lead to links in /proc, which stand for open files, not for names. */
static bool is_in_proc(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    struct statfs file_system;

    return statfs(folder, &file_system) == 0 && file_system.f_type == PROC_SUPER_MAGIC;
}

/* Unlike realpath(), this also follows a link to a file that does not exist yet. */
static char *follow_links(const char *path)
{
    char *current = g_strdup(path);

    for (int i = 0; i < MAX_LINKS && !is_in_proc(current); i++) {
        g_autofree char *link = g_file_read_link(current, NULL);
        g_autofree char *folder = g_path_get_dirname(current);

        if (!link)
            break;
        g_free(current);
        current = g_path_is_absolute(link) ? g_strdup(link) : g_build_filename(folder, link, NULL);
    }
    return current;
}

static int open_temporary(struct output_file *file, const struct stat *existing)
{
    g_autofree char *folder = g_path_get_dirname(file->target);
    g_autofree char *temporary = g_build_filename(folder, ".ompbpf-XXXXXX", NULL);

    if (existing && faccessat(AT_FDCWD, file->target, W_OK, AT_EACCESS) != 0)
        return -1;
    int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC,
                            existing ? (int)(existing->st_mode & ACCESSPERMS) : DEFFILEMODE);
    if (fd >= 0) {
        file->temporary = g_steal_pointer(&temporary);
        remove_if_interrupted(file->temporary);
    }
    return fd;
}

/* Returns -1, with errno set, on failure. */
static int open_path(struct output_file *file, const char *path)
{
    struct stat existing;
    bool exists = stat(path, &existing) == 0;

    if (!exists && errno != ENOENT)
        return -1;
    file->target = follow_links(path);
    if (exists && (!S_ISREG(existing.st_mode) || is_in_proc(file->target)))
        return open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    return open_temporary(file, exists ? &existing : NULL);
}

static bool fail_to_write(const struct output_file *file, int number, GError **error)
{
    return fail(error, "cannot write %s: %s\nchoose another place for the output", file->name,
                g_strerror(number));
}

static bool is_part_of_profile(const char *path)
{
    identity_enter(identity_of_invoker());
    g_autofree char *target = follow_links(is_dash(path) ? "/proc/self/fd/1" : path);
    bool is_part = is_profile(target) || is_companion_of_profile(target);
    identity_leave();
    return is_part;
}

struct output_file *output_file_open(const char *path, const char *const *inputs, GError **error)
{
    g_autoptr(OutputFile) file = g_new0(struct output_file, 1);
    struct stat output;
    struct stat standard_output;
    bool has_standard_output = fstat(STDOUT_FILENO, &standard_output) == 0;
    bool exists = stat_path(path, STDOUT_FILENO, &output);
    int fd;

    file->name = g_strdup(is_dash(path) ? "standard output" : path);
    if (exists && is_input(&output, inputs)) {
        fail(error, "%s is the profile being read\nchoose another place for the output",
             file->name);
        return NULL;
    }
    if (is_part_of_profile(path)) {
        fail(error,
             "%s is a profile, or part of one, and would be lost\nchoose another place for the "
             "output; the profile to read needs no -o",
             file->name);
        return NULL;
    }
    /* A file size limit should fail a write, not end the process and leave a temporary file. */
    signal(SIGXFSZ, SIG_IGN);
    if (is_dash(path) ||
        (exists && has_standard_output && is_same_file(&output, &standard_output))) {
        fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    } else {
        identity_enter(identity_of_invoker());
        fd = open_path(file, path);
        int number = errno;
        identity_leave();
        errno = number;
    }
    if (fd < 0 || !(file->stream = fdopen(fd, "w"))) {
        fail_to_write(file, errno, error);
        return NULL;
    }
    return g_steal_pointer(&file);
}

FILE *output_file_stream(const struct output_file *file)
{
    return file->stream;
}

/* Returns 0 or an error number. */
static int close_stream(struct output_file *file)
{
    FILE *stream = g_steal_pointer(&file->stream);
    int number = 0;

    if (fflush(stream) != 0 || ferror(stream))
        number = errno ? errno : EIO;
    if (fclose(stream) != 0 && !number)
        number = errno;
    return number;
}

bool output_file_commit(struct output_file *file, GError **error)
{
    int number = close_stream(file);

    if (!number && file->temporary) {
        identity_enter(identity_of_invoker());
        number = rename(file->temporary, file->target) == 0 ? 0 : errno;
        identity_leave();
    }
    if (number)
        return fail_to_write(file, number, error);
    forget_temporary(file);
    return true;
}

void output_file_free(struct output_file *file)
{
    if (!file)
        return;
    if (file->stream)
        fclose(file->stream);
    if (file->temporary) {
        identity_enter(identity_of_invoker());
        unlink(file->temporary);
        identity_leave();
    }
    g_free(file->name);
    g_free(file->target);
    forget_temporary(file);
    g_free(file);
}
