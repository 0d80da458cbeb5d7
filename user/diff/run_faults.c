#include "diff/run_faults.h"

#include <string.h>

#define TIMED "was cut short by -d"

static char *describe_failure(const char *who, struct ending ending)
{
    if (ending.kind == ENDING_EXIT)
        return g_strdup_printf("failed: %s exited with status %d", who, ending.code);
    return g_strdup_printf("failed: %s was ended by signal %d (%s)", who, ending.code,
                           strsignal(ending.code));
}

/* A script may go on after its OpenMP program has crashed. Its other children fail routinely. */
static char *describe_failed_process(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    bool is_launched = profile->recording.ending.kind != ENDING_UNKNOWN;

    for (guint i = 0; i < profile->processes->len; i++) {
        const struct process *process = profile_process(profile, i);
        bool is_attached_target = !is_launched && i == 0;

        if ((process->runtime || is_attached_target) && ending_is_failure(process->ending) &&
            (!selection->process_passes || selection->process_passes[i])) {
            g_autofree char *who = g_strdup_printf("process %d", process->pid);

            return describe_failure(who, process->ending);
        }
    }
    return NULL;
}

char *run_fault(const struct selection *selection)
{
    const struct recording *recording = &selection->profile->recording;

    if (!recording->complete)
        return g_strdup("was cut short: ompbpf did not finish it");
    if (recording->stop_cause == STOP_SIGNAL)
        return g_strdup("was cut short by a signal");
    if (ending_is_failure(recording->ending))
        return describe_failure("its command", recording->ending);

    char *failure = describe_failed_process(selection);
    if (!failure && recording->stop_cause == STOP_DURATION)
        return g_strdup(TIMED);
    return failure;
}

bool run_is_only_timed(const char *fault)
{
    return g_strcmp0(fault, TIMED) == 0;
}
