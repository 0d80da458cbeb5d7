/*
 * sudo gives its command a new environment, but /proc still shows the one that sudo was started
 * with.
 *
 * What was set on the way from sudo to us wins, as in `sudo VAR=x ompbpf ...` or
 * `sudo sh -c 'ulimit -s 1024; ompbpf ...'`.
 */
#include "target/launch/caller.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <linux/capability.h>
#include <pwd.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/procfs.h"
#include "base/rights.h"
#include "target/launch/caller_limits.h"

#define OTHER_WAY "; for an exact run, start the command with `ompbpf run`, and attach with -p"
/* A stretch of PATH such as sudo's secure_path. */
#define SYSTEM_FOLDER "(/usr|/usr/local|/snap|/var/lib/snapd/snap)?/s?bin(?![^:])"
#define SYSTEM_FOLDERS "(?<![^:])" SYSTEM_FOLDER "(:" SYSTEM_FOLDER ")*"

struct caller {
    char **environment;
    const char *remark;
    bool has_limits;
    struct limits limits;
};

static uid_t caller_uid(void)
{
    return identity_uid(identity_of_invoker());
}

/* What the kernel told the process at its exec. A fork has the same. */
static GBytes *exec_facts(pid_t pid)
{
    size_t size = 0;
    char *facts = procfs_read(pid, "auxv", &size);

    return g_bytes_new_take(facts, size);
}

static bool was_started_by_caller(GBytes *facts)
{
    size_t size;
    const ElfW(auxv_t) *fact = g_bytes_get_data(facts, &size);

    for (size_t i = 0; i < size / sizeof(*fact); i++) {
        if (fact[i].a_type == AT_UID)
            return fact[i].a_un.a_val == caller_uid();
    }
    return false;
}

static bool is_sudo(pid_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *program = g_file_read_link(link, NULL);
    struct stat file;

    return program && strstr(program, "sudo") && stat(link, &file) == 0 && file.st_uid == 0 &&
           (file.st_mode & S_ISUID);
}

/*
 * The nearest sudo above us, or 0. SUDO_UID is only a variable, so the kernel must agree that this
 * user started it: else one user's environment would go to another.
 */
static pid_t find_sudo(void)
{
    pid_t sudo = getppid();

    while (sudo > 0 && !is_sudo(sudo))
        sudo = procfs_parent(sudo);
    g_autoptr(GBytes) facts = exec_facts(sudo);
    if (!was_started_by_caller(facts))
        return 0;
    /* On a terminal it has forked once more. */
    g_autoptr(GBytes) parents_facts = exec_facts(procfs_parent(sudo));
    return g_bytes_equal(facts, parents_facts) ? procfs_parent(sudo) : sudo;
}

static const char *sudo_command(void)
{
    return g_getenv("SUDO_COMMAND") ?: "";
}

static bool is_run_by_sudo_itself(void)
{
    g_autofree char *start = g_strconcat((const char *)getauxval(AT_EXECFN), " ", NULL);

    return g_str_has_prefix(sudo_command(), start);
}

static bool is_shell(const char *program)
{
    bool is_listed = false;

    for (const char *shell; !is_listed && (shell = getusershell());)
        is_listed = g_strcmp0(shell, program) == 0;
    endusershell();
    return is_listed;
}

/* After `sudo -i`, `sudo -s` or `sudo su`, commands are typed in root's shell. */
static bool is_in_root_shell(void)
{
    return is_shell(sudo_command()) || g_str_has_suffix(sudo_command(), "/bin/su");
}

static unsigned count_assignments(char **words, const char *name)
{
    g_autofree char *assignment = g_strconcat(name, "=", NULL);
    unsigned count = 0;

    for (; words && *words; words++) {
        for (const char *at = *words; (at = strstr(at, assignment)); at++)
            count += at == *words || !(g_ascii_isalnum(at[-1]) || at[-1] == '_');
    }
    return count;
}

/* Whether this is what sudo says about the users on either side of it. */
static bool describes_sudo(const char *name, const char *value)
{
    const struct passwd *root = getpwuid(0);

    if (g_str_has_prefix(name, "SUDO_") || (!strcmp(name, "TERM") && !strcmp(value, "unknown")))
        return true;
    if (!root)
        return false;
    if (!strcmp(name, "HOME") || !strcmp(name, "SHELL"))
        return !strcmp(value, !strcmp(name, "HOME") ? root->pw_dir : root->pw_shell);
    if (!strcmp(name, "MAIL"))
        return g_str_has_suffix(value, "/mail/root");
    return g_strv_contains((const char *[]){"USER", "USERNAME", "LOGNAME", NULL}, name) &&
           !strcmp(value, root->pw_name);
}

/* Puts the caller's PATH where sudo's stands, within the folders that a script has added. */
static char *restored_path(const char *ours, const char *callers)
{
    g_autoptr(GRegex) regex = g_regex_new(SYSTEM_FOLDERS, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start;
    int end;

    if (!callers || !strcmp(ours, callers) || !g_regex_match(regex, ours, 0, &match))
        return g_strdup(ours);
    g_match_info_fetch_pos(match, 0, &start, &end);
    return g_strdup_printf("%.*s%s%s", start, ours, callers, ours + end);
}

static char **with_later_settings(char **environment, pid_t sudo)
{
    g_auto(GStrv) sudos_words = procfs_words(sudo, "cmdline");
    g_auto(GStrv) our_words = procfs_words(getpid(), "cmdline");
    g_auto(GStrv) names = g_listenv();

    for (char **name = names; *name; name++) {
        g_autofree char *value = g_strdup(g_getenv(*name));

        if (count_assignments(sudos_words, *name) <= count_assignments(our_words, *name)) {
            if (is_run_by_sudo_itself() || describes_sudo(*name, value))
                continue;
            if (!strcmp(*name, "PATH")) {
                g_free(value);
                value = restored_path(g_getenv(*name), g_environ_getenv(environment, *name));
            }
        }
        environment = g_environ_setenv(environment, *name, value, TRUE);
    }
    return environment;
}

/* Our own, with the caller's account for root's, since programs find their files by it. */
static char **own_environment_for_caller(void)
{
    g_auto(GStrv) names = g_listenv();
    char **environment = g_get_environ();

    for (char **name = names; *name; name++) {
        if (describes_sudo(*name, g_getenv(*name)))
            environment = g_environ_unsetenv(environment, *name);
    }
    const struct passwd *account = getpwuid(caller_uid());
    if (!account)
        return environment;
    environment = g_environ_setenv(environment, "USER", account->pw_name, TRUE);
    environment = g_environ_setenv(environment, "LOGNAME", account->pw_name, TRUE);
    environment = g_environ_setenv(environment, "SHELL", account->pw_shell, FALSE);
    return g_environ_setenv(environment, "HOME", account->pw_dir, FALSE);
}

/*
 * `exec sudo` replaces the shell, and so does the last command of `bash -c`, which names the
 * program in $_. sudo's parent is then whatever started the shell, such as sshd or a terminal.
 */
static bool has_replaced_its_shell(pid_t sudo, char **environment)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", procfs_parent(sudo));
    g_autofree char *parent = g_file_read_link(link, NULL);
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (terminal >= 0)
        close(terminal);
    return procfs_status_number(procfs_parent(sudo), "Uid", 10) != caller_uid() ||
           (terminal >= 0 && getsid(sudo) == sudo) ||
           (g_str_has_suffix(g_environ_getenv(environment, "_") ?: "", "/sudo") &&
            !is_shell(parent));
}

static struct caller read_caller(void)
{
    if (!g_getenv("SUDO_UID") || (geteuid() != 0 && !is_run_by_sudo_itself()))
        return (struct caller){.environment = g_get_environ()};
    if (is_in_root_shell())
        return (struct caller){.environment = own_environment_for_caller()};

    pid_t sudo = find_sudo();
    char **original = sudo ? procfs_words(sudo, "environ") : NULL;
    if (!original)
        return (struct caller){
            .environment = geteuid() == 0 ? own_environment_for_caller() : g_get_environ(),
            .remark =
                "the environment and limits of sudo's caller could not be read, so the "
                "command may lack settings such as OMP_NUM_THREADS, PATH and `ulimit -s`" OTHER_WAY,
        };

    bool is_shell_gone = has_replaced_its_shell(sudo, original);
    struct caller caller = {.environment = with_later_settings(original, sudo), .has_limits = true};
    bool may_raise = !is_shell_gone && has_capability(CAP_SYS_RESOURCE);
    if (!limits_before_sudo(sudo, may_raise, &caller.limits) && !is_shell_gone)
        caller.remark = "a limit of sudo's caller could not be restored, such as `ulimit -c` where "
                        "root lacks CAP_SYS_RESOURCE" OTHER_WAY;
    if (is_shell_gone)
        caller.remark = "the limits and umask of sudo's caller could not be read, as sudo took the "
                        "shell's place, so the command may lack settings such as `ulimit -s`; put "
                        "`; exit` after the command to keep the shell";
    return caller;
}

static struct caller *the_caller(void)
{
    static struct caller caller;

    if (!caller.environment)
        caller = read_caller();
    return &caller;
}

char **caller_environment(void)
{
    return the_caller()->environment;
}

void caller_change_environment(char **words)
{
    struct caller *caller = the_caller();

    for (; words && *words; words++) {
        g_auto(GStrv) parts = g_strsplit(*words, "=", 2);

        caller->environment = parts[1]
                                  ? g_environ_setenv(caller->environment, parts[0], parts[1], TRUE)
                                  : g_environ_unsetenv(caller->environment, parts[0]);
    }
}

const char *caller_remark(void)
{
    return the_caller()->remark;
}

bool caller_become(void)
{
    const struct caller *caller = the_caller();

    return (!caller->has_limits || limits_make_room(&caller->limits)) &&
           identity_become(identity_of_invoker()) &&
           (!caller->has_limits || limits_apply(&caller->limits));
}
