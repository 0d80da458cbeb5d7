/* Under Python, a fix is made in the user's script, and not in the libraries that it calls. */
#pragma once

#include "findings/proposal.h"

/* Moves a finding whose code is a script's or its libraries' to the script's line, with advice. */
void script_adapt_finding(struct finding *finding, const struct proposal *proposal,
                          const struct finder *finder);
