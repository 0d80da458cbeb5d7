/* Looking up thread-local variables. The change is to reach them without a call. */
#include "findings/culprits.h"
#include "findings/finders/finders.h"
#include "profile/place.h"

void find_tls(struct finder *finder)
{
    g_autoptr(GArray) culprits = culprits_find(finder, CAUSE_TLS, NULL, CULPRITS_BY_FUNCTION);

    for (guint i = 0; i < culprits->len; i++) {
        const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);

        proposal_submit(
            culprit->proposal, finder,
            "%s a shared library's thread-local variable through %s, a call into the "
            "loader each time. Build the library with -ftls-model=initial-exec, or take "
            "the variable's address once, outside the hot loop.",
            culprit->in_callees ? "The functions called here reach" : "This code reaches",
            g_str_has_prefix(place_function(finder->profile, culprit->callee), "__tls")
                ? "__tls_get_addr"
                : "a TLS descriptor");
    }
}
