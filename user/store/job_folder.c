#include "store/job_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/rights.h"
#include "store/files.h"
#include "store/store.h"

#define CLAIM_SUFFIX ".claim"
#define PROFILE_SUFFIX ".data"
#define CLAIM_WAIT_US (2 * G_USEC_PER_SEC)
#define CLAIM_POLL_US 10000
/* The rank that made an older claim was killed. */
#define CLAIM_LASTS_S 600
/* Tasks that do not wait for one another can end before the last has begun. */
#define STAGGER_NS NS_PER_SECOND

static bool is_folder(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR);
}

static char *file_of_rank(const char *folder, uint32_t rank)
{
    g_autofree char *name = g_strdup_printf("rank-%u" PROFILE_SUFFIX, rank);

    return g_build_filename(folder, name, NULL);
}

/*
 * The first rank leaves a claim and waits, and the second removes it. A file server's clients may
 * not see each other's files for a while, but they agree on who has made or removed one.
 */
static bool is_shared(const char *name)
{
    g_autofree char *claim = g_strconcat(name, CLAIM_SUFFIX, NULL);
    struct stat status;

    if (lstat(claim, &status) == 0 && !status.st_size &&
        status.st_mtime + CLAIM_LASTS_S < time(NULL))
        unlink(claim);

    int fd = open(claim, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return errno == EEXIST;
    close(fd);
    for (int waited = 0; waited < CLAIM_WAIT_US && !is_folder(name); waited += CLAIM_POLL_US)
        g_usleep(CLAIM_POLL_US);
    return unlink(claim) != 0 || is_folder(name);
}

/* Unlike a rename, these calls cannot take the folder that another rank has just made. */
static void move_profile_aside(const char *name, int32_t rank)
{
    g_autofree char *old = g_strconcat(name, OLD_SUFFIX, NULL);
    g_autofree char *moving = g_strdup_printf("%s.%d", old, rank);

    if (!is_profile(name) || is_being_written(name) ||
        (access(old, F_OK) == 0 && !is_profile(old)) || link(name, moving) != 0)
        return;
    if (rename(moving, old) == 0)
        unlink(name);
    unlink(moving);
}

static bool make_folder(const char *name, int32_t rank, GError **error)
{
    g_autofree char *claim = g_strconcat(name, CLAIM_SUFFIX, NULL);
    struct stat status;

    move_profile_aside(name, rank);

    int cause = mkdir(name, ACCESSPERMS) == 0 ? 0 : errno;
    if (lstat(claim, &status) == 0 && !status.st_size)
        unlink(claim);
    if (is_folder(name))
        return true;
    return fail(error,
                "cannot make the folder %s for the ranks' profiles: %s\nuse -o with another name",
                name, g_strerror(cause));
}

static bool is_taken(const char *name)
{
    g_autofree char *next = g_strconcat(name, NEW_SUFFIX, NULL);

    return is_being_written(name) || is_being_written(next);
}

char *job_folder_place(const char *name, int32_t rank, uint32_t size, bool *is_in_folder,
                       GError **error)
{
    identity_enter(identity_of_invoker());

    bool is_late = size > 1 && is_taken(name);
    *is_in_folder = !is_late && (g_str_has_suffix(name, "/") || is_folder(name) ||
                                 (size > 1 && is_shared(name)));

    bool has_place = !*is_in_folder || make_folder(name, rank, error);
    identity_leave();
    if (!has_place)
        return NULL;
    if (!is_late)
        return *is_in_folder ? file_of_rank(name, rank) : g_strdup(name);
    /* The first rank has stopped waiting. To fail now would end the whole job. */
    print_warning("%s is being written, so rank %d records beside it\nread them all with: ompbpf "
                  "report %s %s.rank-*.data",
                  name, rank, name, name);
    return g_strdup_printf("%s.rank-%d" PROFILE_SUFFIX, name, rank);
}

void job_folder_retire(const char *folder, uint32_t size)
{
    identity_enter(identity_of_invoker());

    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
        uint32_t rank = g_ascii_strtoull(entry + strcspn(entry, G_CSET_DIGITS), NULL, 10);
        g_autofree char *file = file_of_rank(folder, rank);
        g_autofree char *old = g_strconcat(file, OLD_SUFFIX, NULL);

        if (rank >= size && is_profile(file) && (access(old, F_OK) != 0 || is_profile(old)))
            (void)rename(file, old);
    }
    identity_leave();
}

static int by_number(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

static double written_s(const char *file)
{
    struct stat status;

    return stat(file, &status)
               ? 0
               : (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / NS_PER_SECOND;
}

/* The hosts' clocks can differ, and a copy changes a file's date, so both have to say so. */
static bool ended_before(const char *file, const char *newest, const struct recording *newer)
{
    if (written_s(file) + (double)(newer->wall_ns + STAGGER_NS) / NS_PER_SECOND >=
        written_s(newest))
        return false;

    g_autoptr(Profile) head = profile_read_head(file, NULL);
    return head && head->recording.started_unix_ns + head->recording.wall_ns + STAGGER_NS <
                       newer->started_unix_ns;
}

static void drop_earlier_runs(GPtrArray *files)
{
    const char *newest = files->pdata[0];

    for (guint i = 1; i < files->len; i++)
        newest = written_s(files->pdata[i]) > written_s(newest) ? files->pdata[i] : newest;

    g_autoptr(Profile) head = profile_read_head(newest, NULL);
    for (guint i = files->len; head && i-- > 0;) {
        if (ended_before(files->pdata[i], newest, &head->recording))
            g_ptr_array_remove_index(files, i);
    }
}

/* A rank that failed has its run in another file, and one that never began has an earlier run. */
static GPtrArray *files_of_one_run(GPtrArray *files, const char *folder)
{
    g_autoptr(GPtrArray) latest = g_ptr_array_new_with_free_func(g_free);
    bool has_failed = true;

    for (guint i = 0; i < files->len; i++)
        g_ptr_array_add(latest, profile_later_run(files->pdata[i]) ?: g_strdup(files->pdata[i]));
    drop_earlier_runs(latest);
    for (guint i = 0; i < latest->len; i++)
        has_failed &= g_str_has_suffix(latest->pdata[i], NEW_SUFFIX);

    guint all = files->len;
    if (has_failed) {
        print_warning("%s is not the latest run: its files *" NEW_SUFFIX
                      " have one that is unfinished, empty or failed",
                      folder);
        drop_earlier_runs(files);
    }

    GPtrArray *run = g_ptr_array_ref(has_failed ? files : latest);
    if (run->len < all)
        print_warning("%u of the profiles in %s are of an earlier run, and are left out",
                      all - run->len, folder);
    return run;
}

static bool add_folder(GStrvBuilder *all, const char *folder, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);

    if (!entries)
        return fail(error, "cannot read %s: %s", folder, g_strerror(errno));
    for (const char *entry; (entry = g_dir_read_name(entries));) {
        if (g_pattern_match_simple("rank-*" PROFILE_SUFFIX, entry))
            g_ptr_array_add(files, g_build_filename(folder, entry, NULL));
    }
    if (!files->len)
        return fail(error, "%s is a folder, and has no profiles of ranks\nname the profiles in it",
                    folder);
    g_ptr_array_sort(files, by_number);

    g_autoptr(GPtrArray) run = files_of_one_run(files, folder);
    for (guint i = 0; i < run->len; i++)
        g_strv_builder_add(all, run->pdata[i]);
    return true;
}

char **job_folder_expand(const char *const *paths, GError **error)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();

    for (; *paths; paths++) {
        if (is_folder(*paths)) {
            if (!add_folder(all, *paths, error))
                return NULL;
        } else {
            profile_warn_of_later_run(*paths);
            g_strv_builder_add(all, *paths);
        }
    }
    return g_strv_builder_end(all);
}

char *job_folder_later_run(const char *path)
{
    g_autofree char *file = is_folder(path) ? file_of_rank(path, 0) : g_strdup(path);

    return profile_later_run(file);
}
