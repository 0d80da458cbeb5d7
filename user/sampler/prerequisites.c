#include "sampler/prerequisites.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/error.h"
#include "base/procfs.h"
#include "base/rights.h"
#include "target/perf.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define PARANOIA_PATH "/proc/sys/kernel/perf_event_paranoid"
#define HIGHEST_PARANOIA 2
#define RATE_LIMIT_PATH "/proc/sys/kernel/perf_event_max_sample_rate"

bool check_not_elevated(GError **error)
{
    if (getauxval(AT_SECURE) && (getuid() != 0 || geteuid() != 0 || getgid() != getegid()))
        return fail(error,
                    "refusing to run set-uid, set-gid or with file capabilities, which "
                    "would let any user read any process\n"
                    "remove them (chmod ug-s, setcap -r) and run: %s",
                    sudo_command_line());
    return true;
}

static bool is_in_user_namespace(void)
{
    g_autofree char *map = procfs_read(getpid(), "uid_map", NULL);

    return map && !strstr(map, " 4294967295\n");
}

bool check_privilege(GError **error)
{
    if (geteuid() != 0)
        return fail(error, "the BPF sampler needs root\nrun: %s", sudo_command_line());
    if (is_in_user_namespace())
        return fail(error, "the root of a user namespace cannot load BPF programs\n"
                           "run ompbpf on the host, as root, with -p PID");
    if (!has_capability(CAP_SYS_ADMIN) || !has_capability(CAP_SYS_PTRACE))
        return fail(error,
                    "the BPF sampler needs CAP_SYS_ADMIN and CAP_SYS_PTRACE, which this root lacks"
                    "\nrun ompbpf on the host with -p PID, or in a privileged container");
    return true;
}

bool check_lockdown(GError **error)
{
    g_autofree char *lockdown = NULL;

    if (g_file_get_contents("/sys/kernel/security/lockdown", &lockdown, NULL, NULL) &&
        strstr(lockdown, "[confidentiality]"))
        return fail(error, "the kernel is locked down, so BPF cannot read its tasks\n"
                           "boot with lockdown=integrity instead of lockdown=confidentiality");
    return true;
}

bool check_btf(GError **error)
{
    if (access(BTF_PATH, F_OK) != 0)
        return fail(error, "the kernel offers no BTF: " BTF_PATH " is missing\n"
                           "mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y");
    return true;
}

bool check_rate(uint32_t frequency_hz, GError **error)
{
    g_autofree char *text = NULL;

    if (!g_file_get_contents(RATE_LIMIT_PATH, &text, NULL, NULL))
        return fail(error, "the kernel offers no perf events: " RATE_LIMIT_PATH " is missing\n"
                           "mount /proc, or boot a kernel built with CONFIG_PERF_EVENTS=y");
    unsigned long limit = strtoul(text, NULL, 10);
    if (frequency_hz > limit)
        return fail(error,
                    "a rate of %u Hz is above the kernel's limit of %lu Hz\n"
                    "use a lower -F, or raise kernel.perf_event_max_sample_rate with sysctl",
                    frequency_hz, limit);
    return true;
}

static int paranoia(void)
{
    g_autofree char *text = NULL;

    return g_file_get_contents(PARANOIA_PATH, &text, NULL, NULL) ? (int)strtol(text, NULL, 10) : 0;
}

bool check_perf_events(GError **error)
{
    struct perf_event_attr timer = {.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .disabled = true,
                                    .exclude_kernel = true};
    int fd = perf_open_on_thread(timer, 0, -1);
    int cause = errno;

    if (fd >= 0)
        return close(fd) == 0;
    if (cause == EACCES && paranoia() > HIGHEST_PARANOIA)
        return fail(error,
                    "this kernel lets only root take samples, as kernel.perf_event_paranoid is %d\n"
                    "run: %s\nor have an administrator run: sysctl kernel.perf_event_paranoid=%d",
                    paranoia(), sudo_command_line(), HIGHEST_PARANOIA);
    if (procfs_status_number(getpid(), "Seccomp", 10) > 0)
        return fail(error,
                    "a filter of system calls, such as a container's, forbids perf_event_open\n"
                    "outside it, run: %s\nor have an administrator start the container with: "
                    "--cap-add PERFMON",
                    sudo_command_line());
    return fail(error, "the kernel refuses to take samples: %s\nrun: %s", g_strerror(cause),
                sudo_command_line());
}

bool check_proc(GError **error)
{
    return procfs_match_namespace() ||
           fail(error,
                "/proc shows another pid namespace, and a new one cannot be mounted: %s\n"
                "give unshare --mount-proc, or run ompbpf on the host with -p PID",
                g_strerror(errno));
}

static bool check_bpf(GError **error)
{
    return check_privilege(error) && check_lockdown(error) && check_btf(error);
}

bool check_machine(struct sampler_choice *choice, uint32_t frequency_hz, GError **error)
{
    if (!choice->is_given)
        choice->kind = check_bpf(NULL) ? SAMPLER_BPF : SAMPLER_PERF;
    return check_proc(error) && check_rate(frequency_hz, error) &&
           (choice->kind == SAMPLER_BPF ? check_bpf(error) : check_perf_events(error));
}

static bool refuse_process(pid_t pid, const char *reason, GError **error)
{
    return fail(error, "cannot attach to process %d: %s\n`ompbpf top` lists the OpenMP processes",
                pid, reason);
}

bool check_process(pid_t pid, GError **error)
{
    g_autofree char *group = procfs_status(pid, "Tgid");

    if (!group)
        return refuse_process(pid, "there is no such process", error);
    if (strtol(group, NULL, 10) != pid)
        return fail(error, "cannot attach to %d: it is a thread of process %s\nuse -p %s", pid,
                    group, group);
    if (pid == getpid())
        return refuse_process(pid, "it is ompbpf itself", error);
    if (procfs_live_thread(pid) < 0)
        return refuse_process(pid, "it has exited, or is a kernel thread", error);
    return true;
}
