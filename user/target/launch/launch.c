#include "target/launch/launch.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "target/launch/caller.h"

#define SIGNALLED_STATUS 128

struct launch {
    char **command;
    pid_t pid;
    int gate; /* a byte sent releases the child; it answers with errno, or closes by its exec */
    struct ending ending;
};

/* The search reports a folder of PATH that the user cannot enter as if it held the command. */
static int exec_error(const char *program, int number)
{
    const char *path = g_getenv("PATH");

    if (number != EACCES || strchr(program, '/') || !path)
        return number;
    g_auto(GStrv) folders = g_strsplit(path, ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *candidate = g_build_filename(*folder, program, NULL);

        if (access(candidate, F_OK) == 0)
            return EACCES;
    }
    return ENOENT;
}

/* Returns an error number. */
static int exec_as_caller(char **command, char **environment)
{
    if (!caller_become())
        return errno;
    /* The search takes PATH from our own environment, whichever one the command is given. */
    environ = environment;
    execvp(command[0], command);
    return exec_error(command[0], errno);
}

static enum launch_failure failure_of(int number)
{
    return number == ENOENT ? LAUNCH_NOT_FOUND : LAUNCH_CANNOT_RUN;
}

static bool fail_to_run(const char *program, int number, GError **error)
{
    bool searched = !strchr(program, '/');

    if (number != ENOENT)
        return fail(error, "cannot run %s: %s", program, g_strerror(number));
    if (!searched && access(program, F_OK) == 0)
        return fail(error, "cannot run %s: its interpreter or loader was not found", program);
    if (searched && g_file_test(program, G_FILE_TEST_IS_REGULAR))
        return fail(error, "cannot run %s: command not found\ndid you mean ./%s?", program,
                    program);
    return fail(error, "cannot run %s: command not found", program);
}

enum launch_failure launch_in_place(char **command, char **environment, GError **error)
{
    int number = exec_as_caller(command, environment);

    fail_to_run(command[0], number, error);
    return failure_of(number);
}

G_GNUC_NORETURN static void run_child(int gate, char **command, char **environment)
{
    char byte;

    if (TEMP_FAILURE_RETRY(read(gate, &byte, 1)) != 1)
        _exit(LAUNCH_CANNOT_RUN);
    int number = exec_as_caller(command, environment);
    send(gate, &number, sizeof(number), MSG_NOSIGNAL);
    _exit(failure_of(number));
}

struct launch *launch_hold(char **command, char **environment, bool output_to_stderr,
                           GError **error)
{
    int gate[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate) != 0) {
        fail(error, "cannot start %s: %s", command[0], g_strerror(errno));
        return NULL;
    }
    /* Where SIGCHLD is ignored, the kernel discards exit statuses. */
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if (pid == 0) {
        signal(SIGCHLD, inherited);
        close(gate[0]);
        if (output_to_stderr)
            dup2(STDERR_FILENO, STDOUT_FILENO);
        run_child(gate[1], command, environment);
    }
    if (pid < 0) {
        fail(error, "cannot start %s: %s", command[0], g_strerror(errno));
        close(gate[0]);
    }
    close(gate[1]);
    struct launch launch = {.command = command, .pid = pid, .gate = gate[0]};
    return pid < 0 ? NULL : g_memdup2(&launch, sizeof(launch));
}

pid_t launch_pid(const struct launch *launch)
{
    return launch->pid;
}

static void reap(struct launch *launch, int options)
{
    int status;

    if (!launch->ending.kind && TEMP_FAILURE_RETRY(waitpid(launch->pid, &status, options)) > 0)
        launch->ending = ending_of_wait_status(status);
}

bool launch_release(struct launch *launch, GError **error)
{
    int number = 0;

    if (send(launch->gate, "", 1, MSG_NOSIGNAL) != 1)
        number = EINTR;
    else
        TEMP_FAILURE_RETRY(recv(launch->gate, &number, sizeof(number), 0));
    close(launch->gate);
    launch->gate = -1;
    if (!number)
        return true;
    reap(launch, 0);
    return fail_to_run(launch->command[0], number, error);
}

struct ending launch_ending(struct launch *launch)
{
    reap(launch, WNOHANG);
    return launch->ending;
}

int launch_end_alike(struct ending ending)
{
    sigset_t fatal;

    if (ending.kind != ENDING_SIGNAL)
        return ending.code;
    /* No core file of ours may replace the command's. A limit of 0 would not stop one in a pipe. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(ending.code, SIG_DFL);
    sigemptyset(&fatal);
    sigaddset(&fatal, ending.code);
    pthread_sigmask(SIG_UNBLOCK, &fatal, NULL);
    raise(ending.code);
    return SIGNALLED_STATUS + ending.code;
}

void launch_free(struct launch *launch)
{
    if (!launch)
        return;
    if (launch->gate >= 0) {
        close(launch->gate);
        reap(launch, 0);
    }
    g_free(launch);
}
