#include "top/views/overview.h"

#include "base/format.h"
#include "findings/findings.h"
#include "profile/locks.h"
#include "profile/place.h"
#include "top/views/threads.h"

#define LABEL_WIDTH 11
#define SMALLEST_SHARE_SHOWN 0.0005

static void print_label(const struct terminal *terminal, const char *label)
{
    terminal_print(terminal, STYLE_BOLD, "%-*s", LABEL_WIDTH, label);
}

static void print_rest(const struct terminal *terminal, enum style style, const char *text)
{
    g_autofree char *fitted = text_elide(text, MAX(terminal->columns - LABEL_WIDTH, 0));

    terminal_print(terminal, style, "%s", fitted);
    fputc('\n', terminal->out);
}

/* Under a launcher, that is the program and not the launcher. */
static const struct process *busiest_process(const struct summary *summary, guint *active)
{
    guint busiest = 0;

    *active = 0;
    for (guint i = 0; i < summary->processes->len; i++) {
        const struct states *states = &summary_process(summary, i)->states;

        *active += states_total(states) > 0;
        if (states->ns[STATE_WORK] > summary_process(summary, busiest)->states.ns[STATE_WORK])
            busiest = i;
    }
    return summary->processes->len ? profile_process(summary->profile, busiest) : NULL;
}

static void print_process(const struct terminal *terminal, const struct window *window)
{
    guint active;
    const struct process *process = busiest_process(window->summary, &active);

    if (!process)
        return;

    g_autoptr(GString) text = g_string_new(NULL);
    const char *runtime = profile_string(window->profile, process->runtime);
    const char *command = profile_string(window->profile, process->command);
    g_string_printf(text, "%d", process->pid);
    if (active > 1)
        g_string_append_printf(text, " and %u more", active - 1);
    g_string_append_printf(text, "  %s (%s)  %s", runtime ? runtime : "no OpenMP",
                           source_name(process->source), command ? command : "");
    print_label(terminal, "Process");
    print_rest(terminal, STYLE_PLAIN, text->str);
}

static void print_window(const struct terminal *terminal, const struct window *window,
                         const char *status)
{
    g_autoptr(GArray) threads = threads_to_show(window);
    uint64_t lost = window->to.lost - window->from.lost;

    print_label(terminal, "Window");
    terminal_print(terminal, STYLE_PLAIN, "%s at %u Hz, %.2f of %u thread%s working",
                   format_duration(selection_wall_ns(window->selection)).text,
                   window->to.frequency_hz, summary_effective_threads(window->summary),
                   threads->len, threads->len == 1 ? "" : "s");
    if (lost)
        terminal_print(terminal, STYLE_RED, ", %s lost", format_count(lost).text);
    if (status)
        terminal_print(terminal, STYLE_YELLOW, "  [%s]", status);
    fputc('\n', terminal->out);
}

static struct formatted format_share(double share)
{
    return format_percent(share, share >= 0 ? 1 : 0);
}

static void print_efficiency(const struct terminal *terminal, const struct summary *summary)
{
    const struct efficiency *efficiency = &summary->efficiency;

    if (!summary->openmp && !summary->mpi)
        return;

    g_autofree char *mpi =
        efficiency->mpi.parallel >= 0
            ? g_strdup_printf("MPI %s x ", format_share(efficiency->mpi.parallel).text)
            : g_strdup("");
    g_autofree char *text = g_strdup_printf(
        "%s = %sserialization %s x balance %s x scheduling %s",
        format_share(efficiency->parallel).text, mpi, format_share(efficiency->serialization).text,
        format_share(efficiency->load_balance).text, format_share(efficiency->scheduling).text);
    print_label(terminal, "Efficiency");
    print_rest(terminal, STYLE_PLAIN, text);
}

static void print_states(const struct terminal *terminal, const struct states *states)
{
    double whole = (double)states_total(states);
    int column = terminal->columns;
    int lines = 0;

    print_label(terminal, "Time");
    fputc('[', terminal->out);
    print_state_bar(terminal, states, MAX(terminal->columns - LABEL_WIDTH - 2, 1));
    fputc(']', terminal->out);
    for (int state = 0; state < STATE_COUNT; state++) {
        if ((double)states->ns[state] <= SMALLEST_SHARE_SHOWN * whole)
            continue;

        g_autofree char *entry =
            g_strdup_printf("%c %s %s", state_letter(state), state_name(state),
                            format_percent((double)states->ns[state], whole).text);
        int gap = 2;
        if (column + gap + text_width(entry) > terminal->columns) {
            fputc('\n', terminal->out);
            lines++;
            column = 0;
            gap = LABEL_WIDTH + 1;
        }
        fprintf(terminal->out, "%*s", gap, "");
        terminal_print(terminal, style_of_state(state), "%s", entry);
        column += gap + text_width(entry);
    }
    /* Always two lines, so that nothing below jumps when a state comes or goes. */
    fputs(lines < 2 ? "\n\n" : "\n", terminal->out);
}

static void print_deadlock(const struct terminal *terminal, const struct profile *profile)
{
    const GArray *steps = profile_deadlock_steps(profile);
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < steps->len; i++) {
        const struct deadlock_step *step = &g_array_index(steps, struct deadlock_step, i);

        g_string_append_printf(text, "%s%d waits for %s", i ? ", " : "",
                               profile_thread(profile, step->thread)->tid,
                               profile_lock_name(profile, step->lock) ?: "a barrier");
    }
    print_label(terminal, "Deadlock");
    print_rest(terminal, STYLE_RED, text->str);
}

static void print_advice(const struct terminal *terminal, const struct window *window)
{
    print_label(terminal, "Fix first");
    if (!window->findings->list->len) {
        print_rest(terminal, STYLE_DIM, "nothing stands out");
        return;
    }

    const struct finding *finding = finding_at(window->findings->list, 0);
    g_autofree char *place = place_text(window->profile, finding->place);
    g_autofree char *text =
        finding->cause == CAUSE_DEADLOCK
            ? g_strdup_printf("deadlock in %s", place)
            : g_strdup_printf(
                  "%s in %s: gain %s %s", cause_kind(finding->cause), place,
                  bound_words(finding->bound),
                  format_percent((double)finding->gain_ns, window->findings->wall_ns).text);
    print_rest(terminal, STYLE_PLAIN, text);
}

void print_overview(const struct terminal *terminal, const struct window *window,
                    const char *status)
{
    print_process(terminal, window);
    print_window(terminal, window, status);
    print_efficiency(terminal, window->summary);
    if (profile_deadlock_steps(window->profile)->len)
        print_deadlock(terminal, window->profile);
    else
        print_advice(terminal, window);
    print_states(terminal,
                 window->summary->mpi ? &window->summary->openmp_states : &window->summary->states);
}
