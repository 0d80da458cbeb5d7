/* Past the plain prerequisites, the doctor does not guess: it makes a short recording in memory. */
#include "record/doctor.h"

#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"
#include "record/pipeline/collector.h"
#include "sampler/prerequisites.h"
#include "target/launch/caller.h"
#include "target/launch/launch.h"
#include "target/launch/shims.h"

#define TRIAL_MS 200
#define WHOLE_STACKS_WANTED 0.95

enum verdict {
    VERDICT_OK,
    VERDICT_NOTE,
    VERDICT_FAIL,
};

struct doctor {
    const struct terminal *terminal;
    unsigned failures;
    struct sampler_choice sampler;
};

/* The text is a cause, and perhaps a cure on a line of its own. */
G_GNUC_PRINTF(4, 5)
static void say(struct doctor *doctor, enum verdict verdict, const char *topic, const char *format,
                ...)
{
    static const char *const words[] = {"ok", "note", "FAIL"};
    static const enum style styles[] = {STYLE_PLAIN, STYLE_YELLOW, STYLE_RED};
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        g_autofree char *line = text_printable(lines[i]);
        g_autofree char *lead =
            g_strdup_printf("%-6s%-11s", i ? "" : words[verdict], i ? "" : topic);

        terminal_paragraph(doctor->terminal, styles[verdict], lead, "%s", line);
    }
    doctor->failures += verdict == VERDICT_FAIL;
}

/* Reports *error, and clears it, or else says that all is well. */
static bool say_outcome(struct doctor *doctor, const char *topic, const char *well, GError **error)
{
    bool passed = !*error;

    say(doctor, passed ? VERDICT_OK : VERDICT_FAIL, topic, "%s", passed ? well : (*error)->message);
    g_clear_error(error);
    return passed;
}

/* What only BPF needs is no failure, as long as the perf sampler works. */
static void say_for_bpf(struct doctor *doctor, const char *topic, const char *well, GError **error)
{
    say(doctor, *error ? VERDICT_NOTE : VERDICT_OK, topic, "%s", *error ? (*error)->message : well);
    if (*error)
        doctor->sampler.kind = SAMPLER_PERF;
    g_clear_error(error);
}

static bool examine_machine(struct doctor *doctor)
{
    GError *error = NULL;
    struct utsname system = {0};

    uname(&system);
    g_autofree char *kernel = g_strconcat("Linux ", system.release, " is not locked down", NULL);
    check_privilege(&error);
    say_for_bpf(doctor, "privilege", "root", &error);
    check_lockdown(&error);
    say_for_bpf(doctor, "kernel", kernel, &error);
    check_btf(&error);
    say_for_bpf(doctor, "BTF", "the kernel describes its types", &error);
    if (check_proc(&error))
        check_perf_events(&error);
    say_outcome(doctor, "events", "this user may take samples", &error);
    check_rate(DEFAULT_FREQUENCY_HZ, &error);
    say_outcome(doctor, "rate", G_STRINGIFY(DEFAULT_FREQUENCY_HZ) " Hz is allowed", &error);
    return doctor->failures == 0;
}

static void examine_tools(struct doctor *doctor)
{
    g_autofree char *analyser = g_find_program_in_path("llvm-mca");
    GError *error = NULL;

    for (enum shim shim = SHIM_PLAIN; shim <= SHIM_LOCKS; shim++) {
        g_autofree char *path = shim_find(shim, &error);

        say_outcome(doctor, "shim", path, &error);
    }
    if (analyser)
        say(doctor, VERDICT_OK, "llvm-mca", "%s", analyser);
    else
        say(doctor, VERDICT_NOTE, "llvm-mca",
            "not on PATH; only `annotate --mca` needs it\ninstall LLVM's tools");
}

static struct profile *record_briefly(const struct doctor *doctor, pid_t pid, GError **error)
{
    const struct collector_options options = {DEFAULT_FREQUENCY_HZ, .sampler = doctor->sampler};
    g_autoptr(Profile) profile = profile_new();
    struct collector *collector = collector_open(&options, profile, error);
    bool recorded = collector && collector_attach(collector, pid, error) &&
                    collector_start(collector, error) &&
                    collector_run(collector, -1, TRIAL_MS, error);

    if (recorded)
        collector_finish(collector);
    g_clear_pointer(&collector, collector_free);
    return recorded ? g_steal_pointer(&profile) : NULL;
}

/* The subject is a child of ours that never gets to run its command. */
static void examine_recording(struct doctor *doctor)
{
    char *command[] = {"true", NULL};
    GError *error = NULL;
    struct launch *subject = launch_hold(command, environ, false, &error);
    g_autoptr(Profile) profile =
        subject ? record_briefly(doctor, launch_pid(subject), &error) : NULL;

    launch_free(subject);
    if (profile && profile->recording.complete_stacks == 0)
        fail(&error, "a trial recording gave no whole stack\n"
                     "check that /proc belongs to the pid namespace that ompbpf runs in");
    if (doctor->sampler.kind == SAMPLER_BPF)
        say_for_bpf(doctor, "BPF", "a trial recording works", &error);
    else
        say_outcome(doctor, "perf", "a trial recording works with the perf sampler", &error);
}

static void examine_runtime(struct doctor *doctor, const struct profile *profile,
                            const struct process *process)
{
    const char *runtime = profile_string(profile, process->runtime);

    if (!runtime)
        say(doctor, VERDICT_NOTE, "OpenMP", "no runtime is loaded, so its threads are plain ones");
    else if (process->source == SOURCE_OMPT)
        say(doctor, VERDICT_OK, "OpenMP", "%s, with the shim", runtime);
    else if (strstr(runtime, "libomp") && doctor->sampler.kind == SAMPLER_BPF)
        say(doctor, VERDICT_NOTE, "OpenMP",
            "%s without the shim, so states come from stacks\n"
            "for call counts and lock holders too, start it with `ompbpf run`",
            runtime);
    else
        say(doctor, VERDICT_OK, "OpenMP", "%s; states come from stacks", runtime);
    if (process->exact_locks)
        say(doctor, VERDICT_OK, "locks", "every operation is counted");
}

static void examine_stacks(struct doctor *doctor, const struct recording *recording)
{
    double whole = (double)recording->complete_stacks;
    double all = (double)recording->samples;

    if (all > 0 && whole >= WHOLE_STACKS_WANTED * all)
        say(doctor, VERDICT_OK, "stacks", "%s are whole", format_percent(whole, all).text);
    else
        say(doctor, VERDICT_NOTE, "stacks",
            "only %.0f of %.0f are whole\n"
            "the rest are too deep, or run through code with no unwind tables, such as a JIT's",
            whole, all);
}

/* A module that has lines anywhere has debug information: _start, for one, never has a line. */
static void examine_symbols(struct doctor *doctor, const struct profile *profile)
{
    g_autoptr(GHashTable) has_lines = g_hash_table_new(NULL, NULL);

    for (uint32_t id = 1; id < profile_frame_count(profile); id++) {
        const struct frame *frame = profile_frame(profile, id);
        void *module = GUINT_TO_POINTER(frame->module);

        if (frame->origin == ORIGIN_PROGRAM && module && !g_hash_table_lookup(has_lines, module))
            g_hash_table_insert(has_lines, module, GUINT_TO_POINTER(frame->file));
    }
    g_autoptr(GList) modules = g_hash_table_get_keys(has_lines);
    for (const GList *link = modules; link; link = link->next) {
        const char *name = profile_string(profile, GPOINTER_TO_UINT(link->data));

        if (g_hash_table_lookup(has_lines, link->data))
            say(doctor, VERDICT_OK, "symbols", "%s has source lines", name);
        else
            say(doctor, VERDICT_NOTE, "symbols",
                "%s has no source lines\nbuild it with -g, or install its debug symbols", name);
    }
}

static void examine_process(struct doctor *doctor, pid_t pid, bool can_record)
{
    GError *error = NULL;
    g_autoptr(Profile) profile =
        check_process(pid, &error) && can_record ? record_briefly(doctor, pid, &error) : NULL;

    if (profile && profile->processes->len == 0)
        fail(&error, "process %d ended before it was sampled", pid);
    if (error) {
        say_outcome(doctor, "process", NULL, &error);
    } else if (!profile) {
        say(doctor, VERDICT_NOTE, "process", "%d exists; mend the above to learn more", pid);
    } else {
        const struct process *process = profile_process(profile, 0);

        say(doctor, VERDICT_OK, "process", "%d: %s", pid,
            process->command ? profile_string(profile, process->command) : "");
        examine_runtime(doctor, profile, process);
        examine_stacks(doctor, &profile->recording);
        examine_symbols(doctor, profile);
        for (guint i = 0; i < profile->notes->len; i++)
            say(doctor, VERDICT_NOTE, "recording", "%s",
                profile_string(profile, g_array_index(profile->notes, uint32_t, i)));
    }
}

bool doctor_examine(const struct terminal *terminal, pid_t pid)
{
    struct doctor doctor = {.terminal = terminal, .sampler = {true, SAMPLER_BPF}};

    bool may_sample = examine_machine(&doctor);

    if (may_sample && doctor.sampler.kind == SAMPLER_BPF)
        examine_recording(&doctor);
    if (may_sample && doctor.sampler.kind == SAMPLER_PERF)
        examine_recording(&doctor);

    bool can_record = doctor.failures == 0;
    if (caller_remark())
        say(&doctor, VERDICT_NOTE, "sudo", "%s", caller_remark());
    examine_tools(&doctor);
    if (pid)
        examine_process(&doctor, pid, can_record);
    return doctor.failures == 0;
}
