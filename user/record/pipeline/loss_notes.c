#include "record/pipeline/loss_notes.h"

#include "base/format.h"

#define MOST_NAMED 3

/* A note is its subjects, a verb for one or for many, and the rest. */
static const struct {
    const char *one;
    const char *many;
    const char *rest;
} wording[LOSS_COUNT] = {
    [LOSS_NO_TABLE] = {"has", "have",
                       "no exact lock counts: the shim could make no table, or ompbpf did not get "
                       "it in time."},
    [LOSS_REFUSED_TABLE] = {"was", "were", "read from stacks alone."},
    [LOSS_OVERWRITTEN_TABLE] = {"has", "have",
                                "overwritten the shim's table, so states, locks and counts may be "
                                "wrong. Look for a stray write, or record with --no-shim."},
    [LOSS_THREADS] = {"had", "had",
                      "more threads than the shim's table holds; the rest were read from their "
                      "stacks alone."},
    [LOSS_REGIONS] = {"had", "had",
                      "more regions than the shim's table holds, so some calls were not counted."},
    [LOSS_LOCKS] = {"has", "have",
                    "used more locks and condition variables than the shim has room for."},
    [LOSS_STOPPED] = {"was", "were",
                      "stopped for a time, by a signal or a debugger. That counts as blocked or "
                      "waiting time, wherever the threads were."},
    [LOSS_32_BIT] = {"runs", "run",
                     "32-bit code, which ompbpf cannot unwind: the time is counted, but has no "
                     "stacks and no OpenMP states."},
    [LOSS_UNKNOWN_PYTHON] =
        {"runs", "run",
         "a Python whose frames ompbpf cannot read, so stacks show the "
         "interpreter's C functions. It reads CPython 3.10 to 3.14, with the GIL."},
    [LOSS_GONE_FILE] = {"was", "were",
                        "gone, overwritten or unreadable when ompbpf came to read the code, which "
                        "shows as [unknown]."},
    [LOSS_OVERWRITTEN_FILE] = {"was", "were",
                               "overwritten during the recording, so some names and lines may be "
                               "missing."},
    [LOSS_HIDDEN_RUNTIME] = {"has", "have",
                             "libgomp linked in and stripped, so regions are not seen and waiting "
                             "shows as work. Keep the symbols, or install the libgomp.a that was "
                             "linked in."},
};

struct tally {
    GHashTable *subjects; /* their names */
    GString *first_names;
    char *detail;  /* a further sentence, or NULL */
    uint32_t note; /* one more than its index among the notes, or 0 */
};

struct tallies {
    struct tally of[LOSS_COUNT];
    uint64_t lock_calls;
};

static void free_tallies(void *data)
{
    struct tallies *tallies = data;

    for (struct tally *tally = tallies->of; tally < tallies->of + LOSS_COUNT; tally++) {
        g_hash_table_unref(tally->subjects);
        g_string_free(tally->first_names, TRUE);
        g_free(tally->detail);
    }
    g_free(tallies);
}

static struct tallies *tallies_of(struct profile *profile)
{
    struct tallies *tallies = profile_attachment(profile, wording);

    if (tallies)
        return tallies;
    tallies = g_new0(struct tallies, 1);
    for (struct tally *tally = tallies->of; tally < tallies->of + LOSS_COUNT; tally++) {
        tally->subjects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        tally->first_names = g_string_new(NULL);
    }
    profile_attach(profile, wording, tallies, free_tallies);
    return tallies;
}

void loss_notes_add_file(struct profile *profile, enum loss loss, const char *path)
{
    struct tally *tally = &tallies_of(profile)->of[loss];
    guint others = g_hash_table_size(tally->subjects);

    if (g_hash_table_add(tally->subjects, g_strdup(path)) && others < MOST_NAMED)
        g_string_append_printf(tally->first_names, "%s%s", others ? ", " : "", path);
}

void loss_notes_add_process(struct profile *profile, enum loss loss, pid_t pid)
{
    g_autofree char *name = g_strdup_printf("%d", pid);

    loss_notes_add_file(profile, loss, name);
}

void loss_notes_add_refusal(struct profile *profile, pid_t pid, const char *reason)
{
    struct tally *tally = &tallies_of(profile)->of[LOSS_REFUSED_TABLE];

    loss_notes_add_process(profile, LOSS_REFUSED_TABLE, pid);
    if (!tally->detail)
        tally->detail = g_strdup_printf(" For process %d, %s.", pid, reason);
}

void loss_notes_add_lock_calls(struct profile *profile, pid_t pid, uint64_t calls)
{
    struct tallies *tallies = tallies_of(profile);
    struct tally *tally = &tallies->of[LOSS_LOCKS];

    loss_notes_add_process(profile, LOSS_LOCKS, pid);
    tallies->lock_calls += calls;
    g_free(tally->detail);
    tally->detail = g_strdup_printf(" The %s calls on later ones are not in the exact counts.",
                                    format_count(tallies->lock_calls).text);
}

static char *note_text(enum loss loss, const struct tally *tally)
{
    guint count = g_hash_table_size(tally->subjects);
    bool is_of_files = loss >= LOSS_GONE_FILE;
    const char *detail = tally->detail ?: "";

    if (count == 1)
        return g_strdup_printf("%s%s %s %s%s", is_of_files ? "" : "Process ",
                               tally->first_names->str, wording[loss].one, wording[loss].rest,
                               detail);
    return g_strdup_printf("%s %s (%s%s) %s %s%s", format_count(count).text,
                           is_of_files ? "files" : "processes", tally->first_names->str,
                           count > MOST_NAMED ? " and others" : "", wording[loss].many,
                           wording[loss].rest, detail);
}

/* A note's count grows, so it is replaced and not added again. */
void loss_notes_write(struct profile *profile)
{
    GArray *notes = profile->notes;

    for (enum loss loss = 0; loss < LOSS_COUNT; loss++) {
        struct tally *tally = &tallies_of(profile)->of[loss];

        if (!g_hash_table_size(tally->subjects))
            continue;

        g_autofree char *text = note_text(loss, tally);
        if (!tally->note)
            tally->note = g_array_set_size(notes, notes->len + 1)->len;
        g_array_index(notes, uint32_t, tally->note - 1) = profile_intern_string(profile, text);
    }
}
