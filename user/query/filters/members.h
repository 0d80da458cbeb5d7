/* The filters that list processes and threads. Each fails if an entry names nothing. */
#pragma once

#include "query/selection.h"

bool select_processes(struct selection *selection, const struct filter *filter, GError **error);

/* Also narrows the processes to those that have one of the threads. */
bool select_threads(struct selection *selection, const struct filter *filter, GError **error);
