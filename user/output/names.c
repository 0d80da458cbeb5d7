#include "output/names.h"

#include <inttypes.h>
#include <string.h>

static char *program_of(const struct profile *profile, const struct process *process)
{
    const char *command = process->command ? profile_string(profile, process->command) : "program";
    g_autofree char *path = g_strndup(command, strcspn(command, " "));

    return g_path_get_basename(path);
}

char *program_title(const struct profile *profile)
{
    g_autofree uint32_t *openmp_threads = g_new0(uint32_t, profile->processes->len);
    uint32_t largest = 0;

    if (!profile->processes->len)
        return g_strdup("no program");
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct thread *thread = profile_thread(profile, i);

        openmp_threads[thread->process] += thread->openmp;
        if (openmp_threads[thread->process] > openmp_threads[largest])
            largest = thread->process;
    }
    return program_of(profile, profile_process(profile, largest));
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
