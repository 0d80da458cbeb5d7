/* Looking up thread-local variables. The gain is that of reaching them without a call. */
#include <string.h>

#include "findings/culprits.h"
#include "findings/finders/finders.h"
#include "profile/place.h"

static const char *const lookup_words[] = {"__tls_get_addr", "_dl_tlsdesc", NULL};

/*
 * A stripped loader has no names for its descriptors. They are the only functions of its own that
 * a program calls and that call nothing.
 */
static bool is_unnamed_descriptor(const struct profile *profile, const struct stack *stack)
{
    const char *function = place_function(profile, stack->frame);
    uint32_t caller = profile_stack(profile, stack->parent)->frame;

    return g_str_has_prefix(function, "ld-") && strstr(function, "+0x") && caller &&
           profile_frame(profile, caller)->kind != FRAME_MARKER &&
           profile_frame(profile, caller)->origin == ORIGIN_PROGRAM;
}

static uint64_t lookup_cost(const struct findings *findings, const struct total *total)
{
    const struct profile *profile = findings->profile;
    uint32_t stack = profile_context(profile, total->context)->stack;
    const struct stack *leaf = profile_stack(profile, stack);

    /* What the OpenMP runtime looks up is not the user's to change. */
    if (profile_frame(profile, leaf->frame)->hidden ||
        !(place_calls_any(profile, stack, lookup_words) || is_unnamed_descriptor(profile, leaf)))
        return 0;
    return findings_delay_ns(findings, total, STATE_WORK);
}

void find_tls(struct findings *findings)
{
    g_autoptr(GArray) culprits = culprits_claim(findings, lookup_cost, CULPRITS_BY_FUNCTION);

    for (guint i = 0; i < culprits->len; i++) {
        const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);

        findings_add(findings, "tls", culprit->place, culprit->wall_ns,
                     "%s a shared library's thread-local variable through %s, a call into the "
                     "loader each time. Build the library with -ftls-model=initial-exec, or take "
                     "the variable's address once, outside the hot loop.",
                     culprit->in_callees ? "The functions called here reach" : "This code reaches",
                     g_str_has_prefix(place_function(findings->profile, culprit->callee), "__tls")
                         ? "__tls_get_addr"
                         : "a TLS descriptor");
    }
}
