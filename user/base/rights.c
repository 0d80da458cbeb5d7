/*
 * The kernel keeps credentials for each thread, and only glibc's wrappers spread a change to the
 * whole process. So the raw system calls borrow an identity without disturbing the other threads.
 */
#include "base/rights.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/procfs.h"

#define RESOLVE_ATTEMPTS 8
#define LOADED_NAME 4 /* among the words that packaging/launcher.c puts first */
#define LOADED_FILE 5
#define NOBODY 65534
#define STATUS_FS_ID 3 /* after the real, effective and saved ids */

struct identity {
    uid_t uid;
    gid_t gid;
    GArray *groups;
};

struct file_view {
    int root;
    int mounts; /* keeps what is mounted under the root in place when a container ends; or -1 */
    struct identity user;
};

static GArray *groups_new(guint count)
{
    return g_array_set_size(g_array_new(FALSE, TRUE, sizeof(gid_t)), count);
}

static const struct identity *own_identity(void)
{
    static struct identity own;
    static gsize known;

    if (g_once_init_enter(&known)) {
        own = (struct identity){geteuid(), getegid(), groups_new(MAX(getgroups(0, NULL), 0))};
        if (getgroups((int)own.groups->len, (gid_t *)own.groups->data) < 0)
            g_array_set_size(own.groups, 0);
        g_once_init_leave(&known, 1);
    }
    return &own;
}

static GArray *groups_of_user(uid_t uid, gid_t gid)
{
    const struct passwd *account = getpwuid(uid);
    GArray *groups = groups_new(0);
    int count = 0;

    while (account && getgrouplist(account->pw_name, gid, (gid_t *)groups->data, &count) < 0)
        g_array_set_size(groups, count);
    return g_array_set_size(groups, count);
}

static bool parse_id(const char *text, guint32 *id)
{
    guint64 value;

    if (!text || !g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32 - 1, &value, NULL))
        return false;
    *id = value;
    return true;
}

const struct identity *identity_of_invoker(void)
{
    static struct identity invoker;
    static gsize known;

    if (g_once_init_enter(&known)) {
        guint32 uid;
        guint32 gid;

        invoker = *own_identity();
        if (invoker.uid == 0 && parse_id(g_getenv("SUDO_UID"), &uid) && uid != 0 &&
            parse_id(g_getenv("SUDO_GID"), &gid))
            invoker = (struct identity){uid, gid, groups_of_user(uid, gid)};
        g_once_init_leave(&known, 1);
    }
    return &invoker;
}

uid_t identity_uid(const struct identity *identity)
{
    return identity->uid;
}

const char *sudo_command_line(void)
{
    g_auto(GStrv) words = procfs_words(getpid(), "cmdline");
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    /* The portable archive's loader takes the program's name as an option, and then its file. */
    bool is_loaded =
        words && g_strv_length(words) > LOADED_FILE && !strcmp(words[LOADED_NAME - 1], "--argv0");
    g_autoptr(GString) line = g_string_new("sudo");

    for (size_t i = 0; words && words[i]; i++) {
        if (is_loaded && i <= LOADED_FILE && i != LOADED_NAME)
            continue;

        const char *word = i == 0 && program ? program : words[i];
        bool is_plain = g_regex_match_simple("^[\\w%+,./:=@-]+\\z", word, G_REGEX_RAW, 0);
        g_autofree char *quoted = g_shell_quote(word);

        g_string_append_printf(line, " %s", is_plain ? word : quoted);
    }
    return g_intern_string(line->str);
}

bool has_capability(int capability)
{
    return MAX(procfs_status_number(getpid(), "CapEff", 16), 0) >> capability & 1;
}

static bool is_borrowed(const struct identity *identity)
{
    return own_identity()->uid == 0 && identity->uid != 0;
}

bool identity_become(const struct identity *identity)
{
    return !is_borrowed(identity) ||
           (setgroups(identity->groups->len, (gid_t *)identity->groups->data) == 0 &&
            setresgid(identity->gid, identity->gid, identity->gid) == 0 &&
            setresuid(identity->uid, identity->uid, identity->uid) == 0);
}

static bool enable_capabilities(bool enabled)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    if (syscall(SYS_capget, &header, sets) != 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
        sets[i].effective = enabled ? sets[i].permitted : 0;
    return syscall(SYS_capset, &header, sets) == 0;
}

static bool set_file_ids(const struct identity *identity)
{
    if (syscall(SYS_setgroups, identity->groups->len, identity->groups->data) != 0)
        return false;
    setfsgid(identity->gid);
    setfsuid(identity->uid);
    /* These two report no errors, but an invalid id makes them return the current one. */
    return (gid_t)setfsgid(-1) == identity->gid && (uid_t)setfsuid(-1) == identity->uid;
}

static _Thread_local bool entered;

static bool try_enter(const struct identity *identity)
{
    entered = is_borrowed(identity);
    return !entered || (set_file_ids(identity) && enable_capabilities(false));
}

void identity_enter(const struct identity *identity)
{
    if (!try_enter(identity))
        g_error("cannot take the rights of user %u: %s", identity->uid, g_strerror(errno));
}

void identity_leave(void)
{
    int saved_errno = errno;

    if (entered && enable_capabilities(true))
        set_file_ids(own_identity());
    entered = false;
    errno = saved_errno;
}

/* The numbers on a line of /proc/PID/status, such as "Uid:\t1000\t1000\t1000\t1000". */
static GArray *status_ids(const char *status, const char *key)
{
    g_autofree char *label = g_strconcat("\n", key, ":", NULL);
    const char *at = strstr(status, label);
    GArray *ids = groups_new(0);

    if (!at)
        return ids;
    at += strlen(label);
    while (g_ascii_isdigit(*(at += strspn(at, " \t")))) {
        char *end;
        gid_t id = g_ascii_strtoull(at, &end, 10);

        g_array_append_val(ids, id);
        at = end;
    }
    return ids;
}

static bool read_task_identity(int task, struct identity *identity)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/status", task);
    g_autofree char *status = NULL;

    if (!g_file_get_contents(path, &status, NULL, NULL))
        return false;
    g_autoptr(GArray) uids = status_ids(status, "Uid");
    g_autoptr(GArray) gids = status_ids(status, "Gid");
    if (uids->len <= STATUS_FS_ID || gids->len <= STATUS_FS_ID)
        return false;
    identity->uid = g_array_index(uids, uid_t, STATUS_FS_ID);
    identity->gid = g_array_index(gids, gid_t, STATUS_FS_ID);
    identity->groups = status_ids(status, "Groups");
    return true;
}

/* Both facts come through one descriptor, so they belong to one task even if its id is reused. */
static struct file_view *file_view_of_task(const char *folder)
{
    int task = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (task < 0)
        return NULL;
    struct file_view view = {.root = openat(task, "root", O_PATH | O_DIRECTORY | O_CLOEXEC)};
    bool found = view.root >= 0 && read_task_identity(task, &view.user);

    view.mounts = found ? openat(task, "ns/mnt", O_RDONLY | O_CLOEXEC) : -1;
    close(task);
    if (!found && view.root >= 0)
        close(view.root);
    return found ? g_atomic_rc_box_dup(sizeof(view), &view) : NULL;
}

struct file_view *file_view_of_process(pid_t pid)
{
    g_autofree char *tasks_folder = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) tasks = g_dir_open(tasks_folder, 0, NULL);
    struct file_view *view = NULL;

    /* A main thread that has exited has no root, while its siblings still do. */
    for (const char *tid; tasks && !view && (tid = g_dir_read_name(tasks));) {
        g_autofree char *folder = g_build_filename(tasks_folder, tid, NULL);

        view = file_view_of_task(folder);
    }
    return view;
}

struct file_view *file_view_without_root_rights(struct file_view *view)
{
    if (!view || view->user.uid != 0)
        return file_view_ref(view);

    struct file_view lesser = {
        .root = fcntl(view->root, F_DUPFD_CLOEXEC, 0),
        .mounts = fcntl(view->mounts, F_DUPFD_CLOEXEC, 0),
        .user = {NOBODY, NOBODY, groups_new(0)},
    };
    return g_atomic_rc_box_dup(sizeof(lesser), &lesser);
}

struct file_view *file_view_ref(struct file_view *view)
{
    return view ? g_atomic_rc_box_acquire(view) : NULL;
}

static void file_view_clear(void *data)
{
    struct file_view *view = data;

    close(view->root);
    if (view->mounts >= 0)
        close(view->mounts);
    g_array_unref(view->user.groups);
}

void file_view_unref(struct file_view *view)
{
    if (view)
        g_atomic_rc_box_release_full(view, file_view_clear);
}

/* The kernel's own files pass for regular ones, yet reading some of them blocks or has effects. */
static bool is_stored_file(int fd)
{
    static const long pseudo[] = {PROC_SUPER_MAGIC, SYSFS_MAGIC, DEBUGFS_MAGIC, TRACEFS_MAGIC};
    struct stat status;
    struct statfs file_system;

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || fstatfs(fd, &file_system) != 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(pseudo); i++) {
        if (file_system.f_type == pseudo[i])
            return false;
    }
    return true;
}

/* Consumes an O_PATH descriptor. O_NONBLOCK keeps a lease on the file from delaying the open. */
static int reopen_if_regular(int handle)
{
    char path[32];
    int fd = -1;

    if (handle < 0)
        return -1;
    g_snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
    errno = EINVAL;
    if (is_stored_file(handle))
        fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    close(handle);
    return fd;
}

static int resolve_in_root(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};

    /* A rename anywhere on the machine, during a look-up with "..", gives EAGAIN. */
    for (int attempt = 1;; attempt++) {
        int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));

        /* Before Linux 5.6, an absolute link leads out of the root, but only with the user's
         * rights. */
        if (handle < 0 && errno == ENOSYS)
            return openat(root, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
        if (handle >= 0 || errno != EAGAIN || attempt == RESOLVE_ATTEMPTS)
            return handle;
    }
}

int file_view_open(const struct file_view *view, const char *path)
{
    int fd = try_enter(&view->user) ? reopen_if_regular(resolve_in_root(view->root, path)) : -1;

    identity_leave();
    return fd;
}

int open_regular_file(const char *path)
{
    return reopen_if_regular(open(path, O_PATH | O_CLOEXEC));
}
