/* The two kinds of account. For the files of this folder only. */
#pragma once

#include "findings/ledger/booking.h"

/* The time outside regions. regions maps the place of a fork call to its struct account. */
void book_serial_account(struct account *account, GHashTable *regions);

/* Needs the forks_ns that the former adds. */
void book_team_account(struct account *account);
