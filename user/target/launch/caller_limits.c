#include "target/launch/caller_limits.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/procfs.h"

#define NAME_COLUMNS 26         /* of /proc/PID/limits */
#define SET_UID_STACK (8 << 20) /* the most that the kernel leaves a set-uid program */
#define SUDO_UMASK 022          /* sudo adds these bits */
#define INIT_PID 1

static rlim_t parse_limit(const char *word)
{
    return g_ascii_isdigit(*word) ? g_ascii_strtoull(word, NULL, 10) : RLIM_INFINITY;
}

/* prlimit() would need CAP_SYS_RESOURCE, which root lacks in many containers. */
static bool read_limits(pid_t pid, struct limits *limits)
{
    g_autofree char *table = procfs_read(pid, "limits", NULL);
    g_auto(GStrv) lines = g_strsplit(table ? table : "", "\n", -1);

    if (g_strv_length(lines) <= RLIM_NLIMITS)
        return false;
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        const char *line = lines[resource + 1];
        char soft[32];
        char hard[32];

        if (strlen(line) < NAME_COLUMNS ||
            sscanf(line + NAME_COLUMNS, "%31s %31s", soft, hard) != 2)
            return false;
        limits->of[resource] = (struct rlimit){parse_limit(soft), parse_limit(hard)};
    }
    limits->umask = procfs_status_number(pid, "Umask", 8);
    return true;
}

static bool are_equal(const struct limits *left, const struct limits *right, int resource)
{
    return memcmp(&left->of[resource], &right->of[resource], sizeof(struct rlimit)) == 0;
}

/* These two happen under any sudo. PAM may reset any other limit too. */
static bool is_always_reset(int resource, rlim_t soft)
{
    return (resource == RLIMIT_CORE && soft == 0) ||
           (resource == RLIMIT_STACK && soft == SET_UID_STACK);
}

bool limits_before_sudo(pid_t sudo, bool may_raise, struct limits *limits)
{
    struct limits parents;
    struct limits sudos;
    struct limits defaults;
    bool are_met = true;

    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        getrlimit(resource, &limits->of[resource]);
    limits->umask = procfs_status_number(getpid(), "Umask", 8);
    if (!read_limits(sudo, &sudos) || !read_limits(procfs_parent(sudo), &parents) ||
        !read_limits(INIT_PID, &defaults))
        return false;
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit *limit = &limits->of[resource];
        struct rlimit wanted = parents.of[resource];
        rlim_t most = may_raise ? RLIM_INFINITY : limit->rlim_max;

        /* Ours stays if it was set after sudo, or in a subshell of a shell that has the default. */
        if (!is_always_reset(resource, limit->rlim_cur) &&
            (!are_equal(limits, &sudos, resource) || are_equal(&parents, &defaults, resource)))
            continue;
        *limit = (struct rlimit){MIN(wanted.rlim_cur, most), MIN(wanted.rlim_max, most)};
        are_met &= wanted.rlim_cur <= most;
    }
    if (limits->umask == SUDO_UMASK || limits->umask == (parents.umask | SUDO_UMASK))
        limits->umask = parents.umask;
    return are_met;
}

bool limits_make_room(const struct limits *limits)
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit = {0};

        getrlimit(resource, &limit);
        limit.rlim_max = MAX(limit.rlim_max, limits->of[resource].rlim_max);
        if (setrlimit(resource, &limit) != 0)
            return false;
    }
    return true;
}

bool limits_apply(const struct limits *limits)
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        if (setrlimit(resource, &limits->of[resource]) != 0)
            return false;
    }
    umask(limits->umask);
    return true;
}
