#pragma once

#include "findings/finder_tools.h"

/*
 * Under a CPU quota, the work alone takes work / quota of wall time, however little the threads
 * wait. This cuts the gains that come from waiting less to what is left, and drops the small ones.
 */
void findings_limit_to_quota(struct findings *findings, uint64_t threshold_ns);
