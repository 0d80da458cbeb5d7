/* Says why libbpf or the kernel refused the BPF programs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Starts to keep libbpf's warnings, which hold the verifier's log. */
void load_failure_watch(void);

/* Fails with "cannot STEP", errno, and the gist of those warnings. */
bool fail_to_load(GError **error, const char *step);
