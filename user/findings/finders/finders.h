/* One finder for each kind of lost time; findings.c lists them. */
#pragma once

#include "findings/proposal.h"

void find_allocation(struct finder *finder);
void find_blocked(struct finder *finder);
void find_crowding(struct finder *finder);
void find_granularity(struct finder *finder);
void find_imbalance(struct finder *finder);
void find_kernel(struct finder *finder);
void find_locks(struct finder *finder);
void find_mpi_calls(struct finder *finder);
void find_serial(struct finder *finder);
void find_settings(struct finder *finder);
void find_sharing(struct finder *finder);
void find_tls(struct finder *finder);
void find_unexplained(struct finder *finder);
