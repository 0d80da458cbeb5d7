/* One finder for each cause of lost time; findings.c lists them. */
#pragma once

#include "findings/finder_tools.h"

void find_blocked(struct findings *findings);
void find_granularity(struct findings *findings);
void find_imbalance(struct findings *findings);
void find_kernel(struct findings *findings);
void find_rival_pools(struct findings *findings);
void find_locks(struct findings *findings);
void find_mpi_calls(struct findings *findings);
void find_oversubscription(struct findings *findings);
void find_serial(struct findings *findings);
void find_sharing(struct findings *findings);
void find_tls(struct findings *findings);
