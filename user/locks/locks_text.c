#include <inttypes.h>
#include <string.h>

#include "base/format.h"
#include "locks/locks_output.h"
#include "print/sheet.h"
#include "profile/place.h"
#include "query/locks/lock_columns.h"

#define CALLERS_SHOWN 2
/* Beside the counts, a longer name may be cut. One that is a place is repeated below anyway. */
#define NAME_COLUMNS 12

struct titled_column {
    const char *title;
    enum lock_column column;
};

/* Each list ends with a row that has no title. */
static const struct titled_column count_columns[] = {
    {"locked", LOCK_COLUMN_ACQUISITIONS}, {"changed", LOCK_COLUMN_OWNER_CHANGES},
    {"contended", LOCK_COLUMN_CONTENDED}, {"wait", LOCK_COLUMN_MEASURED_WAIT},
    {"mean", LOCK_COLUMN_MEAN_WAIT},      {"max", LOCK_COLUMN_MAX_WAIT},
    {"hold", LOCK_COLUMN_HOLD},           {"mean", LOCK_COLUMN_MEAN_HOLD},
    {"max", LOCK_COLUMN_MAX_HOLD},        {0},
};

static const struct titled_column condvar_columns[] = {
    {"waits", LOCK_COLUMN_WAITS},
    {"signals", LOCK_COLUMN_SIGNALS},
    {"unheard", LOCK_COLUMN_UNHEARD},
    {"wait", LOCK_COLUMN_WAIT},
    {"mean", LOCK_COLUMN_MEAN_WAIT},
    {"max", LOCK_COLUMN_MAX_WAIT},
    {"contended", LOCK_COLUMN_CONTENDED},
    {"for", LOCK_COLUMN_CONTENDED_TIME},
    {0},
};

static char *thread_text(const struct profile *profile, uint32_t index)
{
    const struct thread *thread = profile_thread(profile, index);
    const char *name = profile_string(profile, thread->name);

    return name ? g_strdup_printf("%d (%s)", thread->tid, name)
                : g_strdup_printf("%d", thread->tid);
}

static void print_step(const struct terminal *terminal, const struct profile *profile,
                       const struct deadlock *deadlock, uint32_t index, bool whole_stacks)
{
    const struct deadlock_step *step = &deadlock->steps[index];
    uint32_t acquired = place_user_stack(profile, step->acquired);
    g_autofree char *thread = thread_text(profile, step->thread);
    g_autofree char *lock =
        step->lock ? lock_title(profile, profile_lock(profile, step->lock)) : NULL;
    g_autofree char *waiting = place_text(profile, place_of_stack(profile, step->stack));
    g_autofree char *taken = place_text(profile, place_of_stack(profile, acquired));
    g_autofree char *holder =
        deadlock->length == 1
            ? g_strdup("it")
            : g_strdup_printf("thread %d",
                              profile_thread(profile, deadlock_holder(deadlock, index))->tid);

    terminal_paragraph(terminal, STYLE_PLAIN, "  ", "Thread %s waits in %s", thread, waiting);
    for (uint32_t stack = place_user_caller(profile, place_user_stack(profile, step->stack));
         whole_stacks && stack; stack = place_user_caller(profile, stack)) {
        g_autofree char *caller = place_text(profile, profile_stack(profile, stack)->frame);

        terminal_paragraph(terminal, STYLE_DIM, "      ", "called from %s", caller);
    }
    if (step->has_unknown_holder)
        terminal_paragraph(terminal, STYLE_PLAIN, "    ", "%s %s", lock ? "for" : "at",
                           lock ?: "a barrier");
    else if (!lock)
        terminal_paragraph(terminal, STYLE_PLAIN, "    ", "at a barrier, which %s has not reached",
                           holder);
    else
        terminal_paragraph(terminal, STYLE_PLAIN, "    ", "for %s, which %s %s%s", lock, holder,
                           acquired ? "took in " : "holds", acquired ? taken : "");
}

void locks_print_deadlocks(const struct terminal *terminal, const struct locks_summary *summary,
                           struct locks_layout layout)
{
    const struct profile *profile = summary->profile;

    for (guint i = 0; i < summary->deadlocks->len; i++) {
        const struct deadlock *deadlock = &g_array_index(summary->deadlocks, struct deadlock, i);
        uint32_t process = profile_thread(profile, deadlock->steps->thread)->process;

        fputc('\n', terminal->out);
        terminal_paragraph(terminal, STYLE_RED, "", "Deadlock in process %d",
                           profile_process(profile, process)->pid);
        for (uint32_t step = 0; step < deadlock->length; step++)
            print_step(terminal, profile, deadlock, step, layout.whole_stacks);
        if (deadlock->steps->has_unknown_holder)
            terminal_paragraph(terminal, STYLE_PLAIN, "  ",
                               "The whole team waits, so no thread is left to release a lock. "
                               "Record with --locks to see which thread holds each.");
    }
}

static void add_name(struct sheet *sheet, const struct profile *profile, const struct lock *lock)
{
    sheet_cell(sheet, "%s", profile_string(profile, lock->name));
    sheet_style(sheet, STYLE_BOLD);
}

static void add_places(struct sheet *sheet, const struct profile *profile,
                       const struct lock_summary *row, const char *label, const GArray *shares,
                       guint max_places)
{
    for (guint i = 0; i < shares->len && i < max_places; i++) {
        const struct share *share = &g_array_index(shares, struct share, i);
        g_autofree char *place = place_text(profile, share->id);
        g_autofree char *lead =
            g_strdup_printf("%-16s %6s  ", i ? "" : label,
                            format_percent((double)share->amount, (double)lock_wait_ns(row)).text);
        g_autofree char *fitted =
            name_fit(place, TERMINAL_COLUMNS - SHEET_REMARK_INDENT - text_width(lead));

        sheet_remark(sheet, "%s%s", lead, fitted);
    }
}

static void add_waiting_row(struct sheet *sheet, const struct profile *profile,
                            const struct lock_summary *row, guint max_places)
{
    const struct lock *lock = &row->lock;
    bool inferred = lock_is_inferred(row);

    add_name(sheet, profile, lock);
    sheet_cell(sheet, "%s", lock_kind_name(lock->kind));
    sheet_cell(sheet, "%s", lock->instances > 1 ? format_count(lock->instances).text : "");
    if (profile->processes->len > 1 && lock->process != SEVERAL_PROCESSES)
        sheet_cell(sheet, "%d", profile_process(profile, lock->process)->pid);
    else
        sheet_blank(sheet);
    sheet_duration(sheet, lock_wait_ns(row));
    sheet_percent(sheet, (double)row->spin_ns, (double)lock_wait_ns(row));
    sheet_percent(sheet, (double)row->sleep_ns, (double)lock_wait_ns(row));
    sheet_cell(sheet, "%s", inferred ? "inferred" : "");
    if (row->evidence != HOLDERS_RUNNING)
        add_places(sheet, profile, row,
                   row->evidence == HOLDERS_RECORDED ? "taken in" : "likely taken in", row->holders,
                   max_places);
    add_places(sheet, profile, row,
               inferred && row->evidence == HOLDERS_RUNNING ? "others run" : "holder runs",
               row->running, max_places);
    add_places(sheet, profile, row, "awaited in", row->waiters, max_places);
}

static void print_sheet(const struct terminal *terminal, const char *heading,
                        const struct sheet *sheet, guint count, struct locks_layout layout)
{
    if (!count)
        return;
    terminal_heading(terminal, "%s", heading);
    sheet_print(sheet, terminal);
    if (count > layout.max_rows)
        terminal_paragraph(terminal, STYLE_DIM, "  ", "and %s more (--all)",
                           format_count(count - layout.max_rows).text);
}

void locks_print_waiting(const struct terminal *terminal, const struct locks_summary *summary,
                         struct locks_layout layout)
{
    g_autoptr(Sheet) sheet = sheet_new();
    guint count = 0;

    sheet_column(sheet, COLUMN_TEXT, "lock");
    sheet_column(sheet, COLUMN_TEXT, "kind");
    sheet_column(sheet, COLUMN_NUMBER, "locks");
    sheet_column(sheet, COLUMN_NUMBER, "pid");
    sheet_column(sheet, COLUMN_NUMBER, "wait");
    sheet_column(sheet, COLUMN_NUMBER, "spinning");
    sheet_column(sheet, COLUMN_NUMBER, "asleep");
    sheet_column(sheet, COLUMN_TEXT, "holder");
    for (guint i = 0; i < summary->locks->len; i++) {
        const struct lock_summary *row = lock_row(summary->locks, i);

        if (row->waiters && count++ < layout.max_rows)
            add_waiting_row(sheet, summary->profile, row, layout.max_places);
    }
    print_sheet(terminal, "Waiting for locks", sheet, count, layout);
}

static void add_figures(struct sheet *sheet, const struct lock_summary *row,
                        const struct titled_column *columns, enum lock_side side)
{
    for (; columns->title; columns++) {
        int64_t value = lock_value(row, columns->column, side);

        if (side == SIDE_READ && !lock_column_has_sides(columns->column))
            sheet_blank(sheet);
        else if (value == UNKNOWN)
            sheet_cell(sheet, "-");
        else if (lock_column_is_time(columns->column))
            sheet_duration(sheet, value);
        else
            sheet_cell(sheet, "%s", format_count(value).text);
    }
}

static void append_count(GString *text, int64_t count, const char *noun)
{
    if (count > 0)
        g_string_append_printf(text, ", %s %s%s", format_count(count).text, noun,
                               count == 1 ? "" : "s");
}

static void add_attributes(struct sheet *sheet, const struct profile *profile,
                           const struct lock_summary *row)
{
    static const struct {
        enum lock_flag flag;
        const char *text;
    } flags[] = {
        {LOCK_ROBUST, "robust"},
        {LOCK_PROCESS_SHARED, "process-shared"},
        {LOCK_REALTIME, "used by a real-time thread"},
        {LOCK_INCONSISTENT, "used inconsistently"},
        {LOCK_DESTROYED, "destroyed"},
    };
    const struct lock *lock = &row->lock;
    const char *name = profile_string(profile, lock->name);
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "#%u %s", row->id, lock_kind_name(lock->kind));
    if (text_width(name) > NAME_COLUMNS && !strchr(name, ' '))
        g_string_append_printf(text, " %s", name);
    if (lock->address)
        g_string_append_printf(text, " at 0x%" PRIx64, lock->address);
    if (profile->processes->len > 1 && lock->process != SEVERAL_PROCESSES)
        g_string_append_printf(text, " in process %d",
                               profile_process(profile, lock->process)->pid);
    append_count(text, lock->instances > 1 ? lock->instances : 0, "instance");
    if (lock->type > LOCK_TYPE_NORMAL)
        g_string_append_printf(text, ", %s", lock_type_name(lock->type));
    if (lock->protocol > LOCK_PROTOCOL_NONE)
        g_string_append_printf(text, ", priority %s", lock_protocol_name(lock->protocol));
    append_count(text, lock->counts[COUNT_BROADCASTS], "broadcast");
    append_count(text, lock_value(row, LOCK_COLUMN_TIMEOUTS, SIDE_BOTH), "timeout");
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        if (lock->flags & flags[i].flag)
            g_string_append_printf(text, ", %s", flags[i].text);
    }
    sheet_remark(sheet, "%s", text->str);
}

static void add_creation(struct sheet *sheet, const struct profile *profile,
                         const struct lock *lock, bool whole_stack)
{
    g_autofree char *place = place_text(profile, place_of_stack(profile, lock->created));
    uint32_t stack = place_user_caller(profile, place_user_stack(profile, lock->created));

    if (!lock->created)
        return;
    sheet_remark(sheet, "%s in %s", lock->flags & LOCK_FIRST_USE ? "first used" : "created", place);
    for (int shown = 0; stack && (whole_stack || shown < CALLERS_SHOWN); shown++) {
        g_autofree char *caller = place_text(profile, profile_stack(profile, stack)->frame);

        sheet_remark(sheet, "  called from %s", caller);
        stack = place_user_caller(profile, stack);
    }
}

static void add_counted_row(struct sheet *sheet, const struct profile *profile,
                            const struct lock_summary *row, const struct titled_column *columns)
{
    add_name(sheet, profile, &row->lock);
    if (row->lock.kind != LOCK_RWLOCK) {
        add_figures(sheet, row, columns, SIDE_BOTH);
        return;
    }
    add_figures(sheet, row, columns, SIDE_WRITE);
    sheet_cell(sheet, "  readers");
    add_figures(sheet, row, columns, SIDE_READ);
}

static void print_counts(const struct terminal *terminal, const struct locks_summary *summary,
                         bool condvars, struct locks_layout layout)
{
    const GArray *rows = condvars ? summary->condvars : summary->locks;
    const struct titled_column *columns = condvars ? condvar_columns : count_columns;
    g_autoptr(Sheet) sheet = sheet_new();
    guint count = 0;

    sheet_column(sheet, COLUMN_TEXT, condvars ? "variable" : "lock");
    for (const struct titled_column *column = columns; column->title; column++)
        sheet_column(sheet, COLUMN_NUMBER, column->title);
    for (guint i = 0; i < rows->len; i++) {
        const struct lock_summary *row = lock_row(rows, i);

        if (!(row->lock.flags & LOCK_COUNTED) || count++ >= layout.max_rows)
            continue;
        add_counted_row(sheet, summary->profile, row, columns);
        add_attributes(sheet, summary->profile, row);
        add_creation(sheet, summary->profile, &row->lock, layout.whole_stacks);
    }
    print_sheet(terminal, condvars ? "Condition variables" : "Exact counts", sheet, count, layout);
}

static bool ran_with_wrappers(const struct profile *profile)
{
    for (guint i = 0; i < profile->processes->len; i++) {
        if (profile_process(profile, i)->exact_locks)
            return true;
    }
    return false;
}

void locks_print(const struct terminal *terminal, const struct locks_summary *summary,
                 struct locks_layout layout)
{
    const struct profile *profile = summary->profile;
    guint locks = summary->locks->len;
    guint condvars = summary->condvars->len;

    if (ran_with_wrappers(profile))
        terminal_paragraph(terminal, STYLE_PLAIN, "", "%s lock%s and %s condition variable%s in %s",
                           format_count(locks).text, locks == 1 ? "" : "s",
                           format_count(condvars).text, condvars == 1 ? "" : "s",
                           format_duration(summary->wall_ns).text);
    else
        terminal_paragraph(terminal, STYLE_PLAIN, "",
                           "Threads were seen waiting for %s lock%s in %s. For exact counts of "
                           "every lock, record with --locks.",
                           format_count(locks).text, locks == 1 ? "" : "s",
                           format_duration(summary->wall_ns).text);
    if (!profile->recording.complete)
        terminal_paragraph(terminal, STYLE_YELLOW, "Note: ", "The recording was cut short.");
    for (guint i = 0; i < profile->notes->len; i++)
        terminal_paragraph(terminal, STYLE_YELLOW, "Note: ", "%s",
                           profile_string(profile, g_array_index(profile->notes, uint32_t, i)));
    locks_print_deadlocks(terminal, summary, layout);
    locks_print_waiting(terminal, summary, layout);
    print_counts(terminal, summary, false, layout);
    print_counts(terminal, summary, true, layout);
}
