/* A made-up run of one team of four, told phase by phase, and the findings that it gets. */
#pragma once

#include "findings/findings.h"
#include "tests/unit/support/made_up.h"

#define TEAM 4
#define IN_SOLVE "main a.c:9;{parallel}solve a.c:20"

static const struct made_up_activity working = {.state = STATE_WORK,
                                                .stack = IN_SOLVE ";step a.c:30"};
static const struct made_up_activity waiting = {.state = STATE_BARRIER, .stack = IN_SOLVE};
static const struct made_up_activity sleeping = {.state = STATE_BLOCKED,
                                                 .stack = IN_SOLVE ";{system}read"};
static const struct made_up_activity idle = {.state = STATE_IDLE, .stack = ""};

struct made_up_run {
    struct profile *profile;
    uint32_t first_thread;
    unsigned now_ms;
    struct selection *selection;
    struct summary *summary;
    struct findings *findings;
};

int start_run(void **state);
int free_run(void **state);
#define RUN_TEST(test) cmocka_unit_test_setup_teardown(test, start_run, free_run)

/* One member of the team does one thing, and all the others another. */
void phase_of(struct made_up_run *run, unsigned ms, unsigned member, struct made_up_activity one,
              struct made_up_activity others);
void all(struct made_up_run *run, unsigned ms, struct made_up_activity activity);
void serial(struct made_up_run *run, unsigned ms, enum state state, const char *stack,
            uint8_t flags);
void take_turns_on_one_cpu(struct made_up_run *run);

void set_calls(struct made_up_run *run, uint64_t calls);
void set_settings(struct made_up_run *run, const char *words);

/* Also checks that the ledger adds up to the wall time, and that the gains fit in it. */
void expect_findings(struct made_up_run *run, guint count);

/* Returns the finding's text. */
const char *expect(const struct made_up_run *run, guint index, const char *kind, const char *place,
                   unsigned gain_ms);

/* Of a finding, as "A=1 B", where B is to be unset. */
void expect_settings(const struct made_up_run *run, guint index, const char *words);
