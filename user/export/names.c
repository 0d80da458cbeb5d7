#include "export/names.h"

#include <inttypes.h>
#include <string.h>

#include "query/summary.h"

static char *program_of(const struct profile *profile, const struct process *process)
{
    const char *command = process->command ? profile_string(profile, process->command) : "program";
    g_autofree char *path = g_strndup(command, strcspn(command, " "));

    return g_path_get_basename(path);
}

char *program_title(const struct selection *selection)
{
    g_autoptr(Summary) summary = summary_new(selection);
    const struct process *process = summary_leading_process(summary);

    return process ? program_of(selection->profile, process) : g_strdup("no program");
}

/* Pids repeat across hosts, so all hosts but the first are named. */
static void append_host(GString *title, const struct profile *profile,
                        const struct process *process)
{
    if (process->host && process->host != profile_process(profile, 0)->host)
        g_string_append_printf(title, " on %s", profile_string(profile, process->host));
}

char *process_title(const struct profile *profile, uint32_t index)
{
    const struct process *process = profile_process(profile, index);
    g_autofree char *program = program_of(profile, process);
    GString *title = g_string_new(program);

    g_string_append_printf(title, " %" PRId32, process->pid);
    if (process->rank != UNKNOWN)
        g_string_append_printf(title, " rank %" PRId32, process->rank);
    append_host(title, profile, process);
    return g_string_free(title, FALSE);
}

char *thread_title(const struct profile *profile, uint32_t index)
{
    const struct thread *thread = profile_thread(profile, index);
    const struct process *process = profile_process(profile, thread->process);
    GString *title = g_string_new(thread->name ? profile_string(profile, thread->name) : "thread");

    g_string_append_printf(title, " %" PRId32, thread->tid);
    if (thread->thread_num != UNKNOWN)
        g_string_append_printf(title, " #%" PRId32, thread->thread_num);
    if (process->rank != UNKNOWN)
        g_string_append_printf(title, " rank %" PRId32, process->rank);
    append_host(title, profile, process);
    return g_string_free(title, FALSE);
}
