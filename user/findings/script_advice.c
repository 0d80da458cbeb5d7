#include "findings/script_advice.h"

#include <string.h>

#include "profile/place.h"

#define MOST_OF_IT 0.8

/* By stack: the wall time of the regions that it leads to, or the stake that lies on it. */
static void add_region_stacks(const struct finder *finder, const struct tally *regions,
                              struct tally *stacks)
{
    const struct selection *selection = finder->summary->selection;

    for (guint i = 0; tally_count(regions) && i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(finder->profile, total->context);
        const struct region_summary *region = summary_region(finder->summary, context->region);

        if (context->measure == MEASURE_WALL && region && tally_get(regions, context->region))
            tally_add(stacks, context->stack,
                      (uint64_t)((double)tally_get(regions, context->region) *
                                 (double)total->amount / (double)MAX(region->wall_ns, 1)));
    }
}

/* An array of struct share: the stake by stack, largest first. */
static GArray *stacks_of(const struct proposal *proposal, const struct finder *finder)
{
    g_autoptr(Tally) stacks = tally_new();
    g_autoptr(Tally) regions = tally_new();

    for (guint i = 0; i < proposal->change->len; i++) {
        const struct ledger_entry *entry = proposal_entry(proposal, finder, i);
        uint64_t stake_ns = (uint64_t)finder_stake_ns(finder, entry);

        if (place_is_under_python(finder->profile, entry->key.stack))
            tally_add(stacks, entry->key.stack, stake_ns);
        else if (entry->key.region)
            tally_add(regions, entry->key.region, stake_ns);
    }
    add_region_stacks(finder, regions, stacks);
    return tally_sorted(stacks);
}

/* Decorators and helpers come between a script and the function that it names. */
static bool is_public(const char *name)
{
    const char *last = strrchr(name, '.');

    last = last ? last + 1 : name;
    return !strchr(name, '<') && (*last != '_' || g_str_equal(last, "__init__")) &&
           !strstr(last, "wrapper") && !strstr(last, "decorat");
}

static bool is_import(const struct profile *profile, uint32_t call)
{
    const char *file = profile_string(profile, profile_frame(profile, call)->file);

    return file && g_str_has_prefix(file, "<frozen importlib");
}

/* The function that the script's line has called, or 0 if the line itself is running. */
static uint32_t library_call(struct profile *profile, uint32_t stack)
{
    uint32_t script = place_user_stack(profile, stack);
    uint32_t outermost = 0;
    uint32_t outermost_public = 0;

    for (; stack != script; stack = profile_stack(profile, stack)->parent) {
        uint32_t id = profile_stack(profile, stack)->frame;
        const struct frame *frame = profile_frame(profile, id);

        if (frame->hidden || frame->origin != ORIGIN_PROGRAM)
            continue;
        outermost = id;
        if (frame->is_python && frame->kind == FRAME_FUNCTION &&
            is_public(place_function(profile, id)))
            outermost_public = id;
    }
    if (outermost_public && !is_import(profile, outermost))
        outermost = outermost_public;
    return outermost ? profile_function_of(profile, outermost) : 0;
}

/* Such as "sklearn's KMeans.fit". */
static char *describe_call(const struct profile *profile, uint32_t call)
{
    const struct frame *frame = profile_frame(profile, call);
    const char *file = profile_string(profile, frame->file);
    const char *package = frame->is_python && file ? strstr(file, "-packages/") : NULL;
    const char *module = profile_string(profile, frame->module);

    if (package) {
        package += strlen("-packages/");
        return g_strdup_printf("%.*s's %s", (int)strcspn(package, "/."), package,
                               place_function(profile, call));
    }
    if (frame->is_python || (module && !place_is_nameless(profile, call)))
        return g_strdup(place_function(profile, call));
    return module ? g_strdup_printf("native code in %.*s", (int)strcspn(module, "."), module)
                  : g_strdup("a compiled function");
}

/* Each follows the name of the call. NULL where the finder's own text suits any language. */
static const char *advice_for(enum cause cause, bool is_in_region)
{
    switch (cause) {
    case CAUSE_SERIAL:
        if (!is_in_region)
            return "runs on one thread for this time. Call it less often or on less data, or use a "
                   "routine or an option that runs in parallel.";
        /* fall through */
    case CAUSE_TEAM_OF_ONE:
        return "leaves threads idle in its regions. Check the library's own option for threads, "
               "such as n_jobs or set_num_threads(), and give each call more data.";
    case CAUSE_IMBALANCE:
        return "gives its threads unequal work. Give it larger or more even pieces of data. In a "
               "prange of your own, even out the iterations or set a chunk size.";
    case CAUSE_DISPATCH:
    case CAUSE_BARRIERS:
    case CAUSE_FORKS:
        return "starts its threads for too little work each time. Give each call more data, or "
               "run small calls on one thread.";
    case CAUSE_FIRST_TOUCH:
    case CAUSE_ALLOCATION:
        return "spends this time getting new memory. Make fewer and smaller temporary arrays and "
               "objects: reuse them, as with `out=`.";
    case CAUSE_SHARING:
    case CAUSE_TLS:
        return "loses this time inside its own code, which a script cannot change. Try another "
               "routine or version, or fewer threads.";
    default:
        return NULL;
    }
}

static char *advise(const struct finding *finding, const struct profile *profile, uint32_t call,
                    bool is_in_region)
{
    const char *advice = advice_for(finding->cause, is_in_region);
    g_autofree char *name = call ? describe_call(profile, call) : g_strdup("This line");

    if (!call && finding->cause == CAUSE_SERIAL && !is_in_region)
        return g_strdup_printf("The interpreter runs %s on one thread. Replace its loops with "
                               "array operations, compile them with numba or Cython, or split "
                               "them among processes.",
                               place_function(profile, finding->place));
    if (is_import(profile, call))
        return g_strdup("This time goes to importing. Import only what is needed, or do more work "
                        "in each run.");
    if (g_str_has_prefix(name, "numba's") && strcasestr(name, "compile"))
        return g_strdup(
            "This time goes to numba's compiler. Give the function `cache=True`, so that "
            "later runs load its code.");
    if (advice)
        return g_strdup_printf("%s%s %s", call ? "The call of " : "", name, advice);
    return call ? g_strdup_printf("In %s: %s", name, finding->text) : g_strdup(finding->text);
}

static uint32_t script_line(const struct profile *profile, uint32_t stack)
{
    uint32_t line = profile_stack(profile, place_user_stack(profile, stack))->frame;

    return profile_frame(profile, line)->is_python ? line : 0;
}

/* The part of the stake that advice for this line and call is about. All imports go together. */
static double advised_part(struct profile *profile, const GArray *stacks, uint32_t line,
                           uint32_t call)
{
    uint64_t advised_ns = 0;
    uint64_t all_ns = 0;

    for (guint i = 0; i < stacks->len; i++) {
        const struct share *share = &g_array_index(stacks, struct share, i);
        uint32_t own_call = library_call(profile, share->id);
        bool is_advised = is_import(profile, call) ? is_import(profile, own_call)
                          : call                   ? script_line(profile, share->id) == line
                                                   : !own_call;

        all_ns += share->amount;
        advised_ns += is_advised ? share->amount : 0;
    }
    return all_ns ? (double)advised_ns / (double)all_ns : 1;
}

static bool is_interpreter(const struct profile *profile, uint32_t place)
{
    const char *module = profile_string(profile, profile_frame(profile, place)->module) ?: "";

    return g_str_has_prefix(module, "python") || g_str_has_prefix(module, "libpython");
}

static bool is_own_native_code(const struct profile *profile, uint32_t place)
{
    const struct frame *frame = profile_frame(profile, place);

    return frame->line && !frame->is_python && !frame->is_installed &&
           !is_interpreter(profile, place);
}

void script_adapt_finding(struct finding *finding, const struct proposal *proposal,
                          const struct finder *finder)
{
    struct profile *profile = finder->profile;

    if (!place_has_python(profile) || finding->cause == CAUSE_DEADLOCK ||
        is_own_native_code(profile, finding->place))
        return;

    g_autoptr(GArray) stacks = stacks_of(proposal, finder);
    g_autoptr(Proposal) moved = proposal_new(proposal->cause, proposal->bound);
    g_autoptr(Tally) calls = tally_new();
    const struct share *shares = (const struct share *)stacks->data;
    const struct frame *own = profile_frame(profile, finding->place);
    bool is_in_script = own->is_python && !own->is_installed && own->kind == FRAME_FUNCTION;

    for (guint i = 0; i < stacks->len; i++)
        tally_add(moved->places, script_line(profile, shares[i].id), shares[i].amount);
    moved->place = is_in_script ? finding->place : tally_largest(moved->places).id;
    if (!moved->place && is_interpreter(profile, finding->place)) {
        g_free(finding->text);
        finding->text =
            g_strdup("The interpreter takes this time to start and to end, when it frees "
                     "every object. Import less, or do more work in each run.");
    }
    if (!moved->place)
        return;
    for (guint i = 0; i < stacks->len; i++) {
        if (script_line(profile, shares[i].id) == moved->place)
            tally_add(calls, library_call(profile, shares[i].id), shares[i].amount);
    }
    finding->place = moved->place;
    g_array_unref(finding->places);
    finding->places = proposal_places(moved, profile);

    bool is_in_region = proposal->change->len && proposal_main_entry(proposal, finder)->key.region;
    uint32_t call = tally_largest(calls).id;
    g_autofree char *advice = advise(finding, profile, call, is_in_region);
    double part = advised_part(profile, stacks, moved->place, call);

    g_free(finding->text);
    finding->text =
        part < MOST_OF_IT
            ? g_strdup_printf("%s That is %.0f%% of this finding; other calls have the rest.",
                              advice, 100 * part)
            : g_steal_pointer(&advice);
}
