#include "store/earlier_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "store/files.h"
#include "store/store.h"

enum worth {
    WORTH_NOTHING, /* no file, no samples, or a command that failed before any parallel region */
    WORTH_UNFINISHED,
    WORTH_FAILED,
    WORTH_GOOD,
};

static bool has_region(const struct profile *profile)
{
    for (uint32_t id = 1; id < profile_frame_count(profile); id++) {
        if (profile_frame(profile, id)->kind == FRAME_REGION)
            return true;
    }
    return false;
}

/* A run that its user stopped has not failed. */
static bool has_failed(const struct recording *recording, struct ending ending)
{
    bool was_stopped =
        recording->stop_cause == STOP_SIGNAL ||
        (ending.kind == ENDING_SIGNAL && (ending.code == SIGINT || ending.code == SIGTERM));

    return ending_is_failure(ending) && !was_stopped;
}

/* A script may go on after its OpenMP program has crashed, and end well itself. */
static bool has_failed_program(const struct profile *profile)
{
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct process *process = profile_process(profile, i);

        if (process->runtime && has_failed(&profile->recording, process->ending))
            return true;
    }
    return false;
}

static enum worth worth_of(const char *path, const char *suffix)
{
    g_autofree char *file = g_strconcat(path, suffix, NULL);

    if (!is_profile(file))
        return WORTH_NOTHING;

    g_autoptr(Profile) head = profile_read_processes(file, NULL);
    if (!head) /* it may be of a later format */
        return WORTH_GOOD;
    if (!head->recording.samples)
        return WORTH_NOTHING;
    if (!head->recording.complete)
        return WORTH_UNFINISHED;
    if (!has_failed(&head->recording, head->recording.ending))
        return has_failed_program(head) ? WORTH_FAILED : WORTH_GOOD;
    return has_region(head) ? WORTH_FAILED : WORTH_NOTHING;
}

/* The command's output would go to a file that has lost its name. */
static bool is_output_stream(const char *file)
{
    return is_open_as(file, STDOUT_FILENO) || is_open_as(file, STDERR_FILENO);
}

static bool is_free_for(const char *file, bool (*is_ours)(const char *))
{
    struct stat status;

    return lstat(file, &status) != 0 || (S_ISREG(status.st_mode) && !is_output_stream(file) &&
                                         (status.st_size == 0 || is_ours(file)));
}

static bool check_name(const char *path, const char *suffix, GError **error)
{
    g_autofree char *file = g_strconcat(path, suffix, NULL);
    g_autofree char *journal = g_strconcat(file, JOURNAL_SUFFIX, NULL);
    g_autofree char *log = g_strconcat(file, LOG_SUFFIX, NULL);
    g_autofree char *name = g_path_get_basename(path);
    const char *obstacle = NULL;

    if (is_being_written(file))
        return fail_in_use(name, error);
    if (!is_free_for(file, is_profile))
        obstacle = file;
    else if (!is_free_for(journal, is_journal))
        obstacle = journal;
    else if (access(log, F_OK) == 0)
        obstacle = log;
    return !obstacle || fail(error,
                             "cannot write %s: that would replace %s, which %s\n"
                             "move that away, or use -o with another name",
                             name, obstacle,
                             faccessat(AT_FDCWD, obstacle, R_OK, AT_EACCESS) && errno == EACCES
                                 ? "you may not read"
                                 : "is not an ompbpf profile");
}

static bool check_spare_names(const char *path, GError **error)
{
    return check_name(path, OLD_SUFFIX, error) && check_name(path, FAILED_SUFFIX, error);
}

static void discard(const char *path, const char *suffix)
{
    g_autofree char *file = g_strconcat(path, suffix, NULL);

    remove_with_journal(file);
}

/* A journal belongs to its file: left behind, it would be rolled back into the next one. */
static bool move(const char *path, const char *from_suffix, const char *to_suffix, GError **error)
{
    g_autofree char *from = g_strconcat(path, from_suffix, NULL);
    g_autofree char *to = g_strconcat(path, to_suffix, NULL);
    g_autofree char *from_journal = g_strconcat(from, JOURNAL_SUFFIX, NULL);
    g_autofree char *to_journal = g_strconcat(to, JOURNAL_SUFFIX, NULL);

    if (rename(from, to) != 0)
        return fail(error, "cannot rename %s to %s: %s", from, to, g_strerror(errno));
    if (rename(from_journal, to_journal) != 0)
        unlink(to_journal);
    return true;
}

static bool keep_as_failed(const char *path, const char *suffix, GError **error)
{
    g_autofree char *name = g_path_get_basename(path);

    if (!move(path, suffix, FAILED_SUFFIX, error))
        return false;
    print_warning("the earlier run in %s%s did not end well, and is now in %s" FAILED_SUFFIX, name,
                  suffix, name);
    return true;
}

char *earlier_files_make_room(const char *path, GError **error)
{
    if (!check_name(path, "", error))
        return NULL;
    if (!is_profile(path)) {
        discard(path, "");
        return g_strdup(path);
    }
    if (!check_name(path, NEW_SUFFIX, error) || !check_spare_names(path, error))
        return NULL;

    enum worth left_over = worth_of(path, NEW_SUFFIX);
    if (left_over == WORTH_GOOD) {
        fail(error,
             "%s" NEW_SUFFIX " holds a profile, and its name is needed while recording\n"
             "move that away, or use -o with another name",
             path);
        return NULL;
    }
    if (left_over != WORTH_NOTHING && !keep_as_failed(path, NEW_SUFFIX, error))
        return NULL;
    discard(path, NEW_SUFFIX);
    return g_strconcat(path, NEW_SUFFIX, NULL);
}

bool earlier_files_may_yield(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    enum worth worth = worth_of(path, NEW_SUFFIX);

    if (worth >= WORTH_FAILED || worth_of(path, "") == WORTH_NOTHING)
        return true;
    print_warning("%s still holds the earlier run, as this one %s", name,
                  worth == WORTH_UNFINISHED
                      ? "was cut short"
                      : "has no samples, or failed before any parallel region");
    return false;
}

static time_t last_written(const char *path, const char *suffix)
{
    g_autofree char *file = g_strconcat(path, suffix, NULL);
    struct stat status;

    return stat(file, &status) == 0 ? status.st_mtime : 0;
}

static bool make_way(const char *path, GError **error)
{
    if (!is_profile(path))
        return true;

    enum worth worth = worth_of(path, "");
    if (worth == WORTH_GOOD || worth >= worth_of(path, OLD_SUFFIX))
        return move(path, "", OLD_SUFFIX, error);
    /* PATH.failed holds the latest such run, which may have come from PATH.new. */
    if (worth != WORTH_NOTHING && last_written(path, "") >= last_written(path, FAILED_SUFFIX))
        return keep_as_failed(path, "", error);
    return true;
}

/* The names are checked again, as the command may have written files of its own. */
bool earlier_files_yield(const char *path, GError **error)
{
    return check_name(path, "", error) && check_spare_names(path, error) && make_way(path, error) &&
           move(path, NEW_SUFFIX, "", error);
}
