#include "query/filters/members.h"

#include <string.h>

#include "base/error.h"
#include "query/filters/list.h"

/* One of the filter's lists: what its entries name, and how. */
struct list_kind {
    const char *refusal;
    const char *rows;
    bool (*names)(const struct list_entry *entry, const struct profile *profile, guint row);
    bool of_threads;
};

static bool names_pid(const struct list_entry *entry, const struct profile *profile, guint row)
{
    return list_entry_has(entry, profile_process(profile, row)->pid);
}

static bool names_rank(const struct list_entry *entry, const struct profile *profile, guint row)
{
    return list_entry_has(entry, profile_process(profile, row)->rank);
}

static bool names_thread(const struct list_entry *entry, const struct profile *profile, guint row)
{
    const struct thread *thread = profile_thread(profile, row);

    return list_entry_has(entry, thread->tid) || list_entry_has(entry, thread->thread_num) ||
           g_strcmp0(profile_string(profile, thread->name), entry->text) == 0;
}

static const struct list_kind pid_list = {"no process has the pid", "processes", names_pid, false};
static const struct list_kind rank_list = {"no process has the rank", "processes", names_rank,
                                           false};
static const struct list_kind thread_list = {"no thread matches", "threads", names_thread, true};

static guint row_count(const struct list_kind *kind, const struct profile *profile)
{
    return kind->of_threads ? profile->threads->len : profile->processes->len;
}

/* Marks the rows that an entry names, unless named is NULL. Returns whether there are any. */
static bool mark_rows(const struct list_kind *kind, const struct list_entry *entry,
                      const struct profile *profile, bool *named)
{
    bool found = false;

    for (guint row = 0; profile && row < row_count(kind, profile); row++) {
        if (!kind->names(entry, profile, row))
            continue;
        found = true;
        if (named)
            named[row] = true;
    }
    return found;
}

/* libgomp does not tell them, and nor does libomp without the shim. */
static bool lacks_thread_numbers(const struct profile *profile)
{
    for (guint row = 0; row < profile->threads->len; row++) {
        if (profile_thread(profile, row)->thread_num != UNKNOWN)
            return false;
    }
    return true;
}

/* Which rows a list names; all, if it is NULL. Returns NULL if an entry names nothing. */
static bool *named_rows(const struct list_kind *kind, const char *text,
                        const struct profile *profile, const struct profile *partner,
                        GError **error)
{
    g_autoptr(GArray) list = list_parse(text);
    g_autofree bool *named = g_new(bool, row_count(kind, profile) + 1);

    memset(named, !list, row_count(kind, profile) + 1);
    for (guint i = 0; list && i < list->len; i++) {
        const struct list_entry *entry = list_entry(list, i);

        if (!mark_rows(kind, entry, profile, named) && !mark_rows(kind, entry, partner, NULL)) {
            const char *quote = entry->is_numbers ? "" : "'";
            bool needs_ids = kind->of_threads && entry->is_numbers && lacks_thread_numbers(profile);

            fail(error, "%s %s%s%s\n%s`ompbpf report` lists the %s", kind->refusal, quote,
                 entry->text, quote,
                 needs_ids ? "this profile has no OpenMP thread numbers, so give thread ids; " : "",
                 kind->rows);
            return NULL;
        }
    }
    return g_steal_pointer(&named);
}

bool select_processes(struct selection *selection, const struct filter *filter, GError **error)
{
    const struct profile *profile = selection->profile;
    g_autofree bool *by_pid = named_rows(&pid_list, filter->pids, profile, filter->partner, error);
    bool found = false;

    if (!by_pid)
        return false;
    selection->process_passes =
        named_rows(&rank_list, filter->ranks, profile, filter->partner, error);
    if (!selection->process_passes)
        return false;
    for (guint i = 0; i < profile->processes->len; i++) {
        selection->process_passes[i] &= by_pid[i];
        found |= selection->process_passes[i];
    }
    return found || fail(error, "no process has %s %s\n`ompbpf report` lists the processes",
                         filter->pids && filter->ranks ? "that rank and the pid"
                         : filter->pids                ? "the pid"
                                                       : "the rank",
                         filter->pids ?: filter->ranks);
}

bool select_threads(struct selection *selection, const struct filter *filter, GError **error)
{
    const struct profile *profile = selection->profile;
    g_autofree bool *allowed = g_steal_pointer(&selection->process_passes);
    bool found = false;

    selection->process_passes = g_new0(bool, profile->processes->len + 1);
    selection->thread_passes =
        named_rows(&thread_list, filter->threads, profile, filter->partner, error);
    if (!selection->thread_passes)
        return false;
    for (guint i = 0; i < profile->threads->len; i++) {
        uint32_t process = profile_thread(profile, i)->process;

        selection->thread_passes[i] &= !allowed || allowed[process];
        if (selection->thread_passes[i])
            found = selection->process_passes[process] = true;
    }
    return found || fail(error, "no thread matches '%s'\n`ompbpf report` lists the threads",
                         filter->threads);
}
