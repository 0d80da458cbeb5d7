/* What recording needs. A failed check names the cause and the cure. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Set-uid or file capabilities would let any user read any process. Applies to every command. */
bool check_not_elevated(GError **error);

bool check_privilege(GError **error);
bool check_lockdown(GError **error);
bool check_btf(GError **error);
bool check_rate(uint32_t frequency_hz, GError **error);

/* The four above, up to the first that fails. */
bool check_machine(uint32_t frequency_hz, GError **error);

/* That pid is a live user process, and not ompbpf itself. */
bool check_process(pid_t pid, GError **error);
