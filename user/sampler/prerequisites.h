/* What recording needs. A failed check names the cause and the cure. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "profile/profile.h"

/* Set-uid or file capabilities would let any user read any process. Applies to every command. */
bool check_not_elevated(GError **error);

/* BPF needs these three. */
bool check_privilege(GError **error);
bool check_lockdown(GError **error);
bool check_btf(GError **error);

/* Both samplers need these. */
bool check_perf_events(GError **error);
bool check_proc(GError **error);
bool check_rate(uint32_t frequency_hz, GError **error);

struct sampler_choice {
    bool is_given; /* by the user, so no other will do */
    enum sampler_kind kind;
};

/* Chooses a sampler if none is given, and checks what it needs, up to the first that fails. */
bool check_machine(struct sampler_choice *choice, uint32_t frequency_hz, GError **error);

/* That pid is a live user process, and not ompbpf itself. */
bool check_process(pid_t pid, GError **error);
