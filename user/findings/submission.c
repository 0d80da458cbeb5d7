/* proposal_submit(): whether a proposal gains enough to be a finding. */
#include "findings/model.h"
#include "findings/proposal.h"
#include "findings/script_advice.h"

void proposal_submit(const struct proposal *proposal, struct finder *finder, const char *format,
                     ...)
{
    if (proposal->stake_ns < finder->threshold_ns && !proposal->is_urgent)
        return;

    double gain_ns =
        MAX(finder->wall_ns - model_predict_ns(finder->ledger, proposal->change, finder->threads) -
                proposal->cost_ns,
            0);
    if (gain_ns < finder->threshold_ns && !proposal->is_urgent)
        return;

    va_list arguments;
    va_start(arguments, format);
    struct finding finding =
        proposal_finding(proposal, finder->profile, gain_ns, finder->program_ns,
                         g_strdup_vprintf(format, arguments));
    va_end(arguments);

    /* A lower bound has to hold if the ticks fell unluckily. A deadlock has all of them. */
    if (proposal->bound == BOUND_AT_LEAST && proposal->cause != CAUSE_DEADLOCK)
        finding.gain_ns -= MIN(finding.error_ns, finding.gain_ns);
    script_adapt_finding(&finding, proposal, finder);
    g_array_append_val(finder->found, finding);
}
