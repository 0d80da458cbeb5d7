#include "experiment/tune/trials.h"

#include <math.h>
#include <string.h>

#include "experiment/variables.h"
#include "findings/findings.h"
#include "target/launch/caller.h"

static bool is_in_force(const char *word)
{
    g_auto(GStrv) parts = g_strsplit(word, "=", 2);
    g_autofree char *value = g_strdup(g_environ_getenv(caller_environment(), parts[0]));

    return value && parts[1] ? !g_ascii_strcasecmp(g_strstrip(value), parts[1]) : value == parts[1];
}

/* words are separated by spaces. */
static void add(GPtrArray *trials, const char *words)
{
    g_auto(GStrv) all = g_strsplit(words, " ", -1);
    g_autoptr(GStrvBuilder) changes = g_strv_builder_new();

    for (char **word = all; *word; word++) {
        if (**word && !is_in_force(*word))
            g_strv_builder_add(changes, *word);
    }

    g_auto(GStrv) settings = g_strv_builder_end(changes);
    if (*settings &&
        !g_ptr_array_find_with_equal_func(trials, settings, (GEqualFunc)g_strv_equal, NULL))
        g_ptr_array_add(trials, g_steal_pointer(&settings));
}

static void add_advised(GPtrArray *trials, const GArray *findings)
{
    for (guint i = 0; i < findings->len; i++) {
        const GArray *settings = finding_at(findings, i)->settings;
        g_autoptr(GString) words = g_string_new(NULL);

        for (guint j = 0; j < settings->len; j++) {
            const struct advised_setting *setting =
                &g_array_index(settings, struct advised_setting, j);

            g_string_append_printf(words, " %s%s%s", setting->name, setting->value ? "=" : "",
                                   setting->value ?: "");
        }
        add(trials, words->str);
    }
}

/* Half of the CPUs is one thread for each core, where a core has two. */
static void add_thread_counts(GPtrArray *trials, const struct summary *summary)
{
    unsigned cpus = MAX(usable_cpus() / (unsigned)ceil(summary->concurrency), 1);
    unsigned now = threads_under(NULL);
    const unsigned counts[] = {cpus, cpus / 2, MIN(now, cpus) / 2};

    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        g_autofree char *word = g_strdup_printf("OMP_NUM_THREADS=%u", counts[i]);

        if (counts[i] && counts[i] != now)
            add(trials, word);
    }
}

static bool takes_schedule_from_environment(const struct summary *summary)
{
    for (guint i = 0; i < summary->constructs->len; i++) {
        if (profile_frame(summary->profile, construct_row(summary->constructs, i)->construct)
                ->schedule == SCHEDULE_RUNTIME)
            return true;
    }
    return false;
}

GPtrArray *trials_for(const struct summary *summary, guint *advised)
{
    static const char *const schedules[] = {"OMP_SCHEDULE=static", "OMP_SCHEDULE=dynamic",
                                            "OMP_SCHEDULE=dynamic,64", "OMP_SCHEDULE=guided"};
    GPtrArray *trials = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(Findings) findings = findings_new(summary, 0);

    add_advised(trials, findings->list);
    *advised = trials->len;
    add_advised(trials, findings->candidates);
    if (!summary->openmp)
        return trials;
    add_thread_counts(trials, summary);
    add(trials, "OMP_PROC_BIND OMP_PLACES");
    /* Processes side by side would all bind to the same cores. */
    if (summary->concurrency == 1)
        add(trials, "OMP_PROC_BIND=spread OMP_PLACES=cores");
    if (summary->concurrency == 1 && threads_under(NULL) < usable_cpus())
        add(trials, "OMP_PROC_BIND=close OMP_PLACES=cores");
    add(trials, "OMP_WAIT_POLICY");
    add(trials, "OMP_WAIT_POLICY=active");
    add(trials, "OMP_WAIT_POLICY=passive");
    for (size_t i = 0; takes_schedule_from_environment(summary) && i < G_N_ELEMENTS(schedules); i++)
        add(trials, schedules[i]);
    return trials;
}
