/*
 * Runs a short stretch of code as if no other thread did. Each architecture implements this.
 *
 * What is not known is given a made-up number, and the same inputs always give the same one. So two
 * rounds of a loop can be compared without knowing any real value.
 */
#pragma once

#include "arch_binary.h"
#include "arch_unwind.h"
#include "binary/module.h"

#define MACHINE_MAX_CELLS 96
#define MACHINE_MAX_WORDS 48
#define MACHINE_MAX_CALLS 5

struct datum {
    uint64_t number;
    uint64_t sources; /* a bit for each of the machine's words that it was made from */
    uint16_t labour;  /* the longest chain of arithmetic behind it, beyond counting */
    bool is_exact;    /* the number is the real one */
};

/* A place on the stack that the code has written. */
struct cell {
    uint64_t address;
    struct datum datum;
};

/* What the code has done since this was last cleared. */
struct conduct {
    uint64_t addresses;    /* a hash of those that it read */
    uint64_t attempts;     /* the sources that stand for the outcomes of tries for a lock */
    uint64_t variable;     /* the last static object that it read, or 0 */
    uint16_t labour;       /* the most in any result */
    uint16_t computations; /* instructions that do more than move, add and test */
    uint16_t shared_reads; /* of memory outside the stack */
    bool relaxes;          /* by the CPU's hint, or by yielding */
    bool reads_clock;
    bool updates; /* it swaps in a value that depends on what was there */
};

struct machine {
    struct module *module;
    uint64_t next; /* the address of the instruction to run */
    struct conduct conduct;
    struct datum registers[ARCH_MACHINE_REGISTERS];
    uint64_t stacks[2]; /* the first values of the stack pointer and the frame pointer */
    uint64_t returns[MACHINE_MAX_CALLS];
    uint64_t words[MACHINE_MAX_WORDS]; /* addresses that were read, and not written before */
    struct cell cells[MACHINE_MAX_CELLS];
    struct datum time;        /* the clock's last reading */
    bool stack_may_hold_time; /* that was stored through a pointer from before the start */
    uint8_t depth;
    uint8_t word_count;
    uint8_t cell_count;
    bool is_sampled; /* its addresses are a process's, and not the module's */
};

enum step_kind {
    STEP_ON,
    STEP_BRANCH,   /* `next` is the way that does not jump */
    STEP_CALL,     /* go on with machine_enter() or machine_skip_call() */
    STEP_RETURN,   /* from the function that the machine was started in */
    STEP_DISPATCH, /* a jump to an address that is not known */
    STEP_FUTEX,
    STEP_STUCK, /* it writes outside the stack, or is beyond the machine */
};

struct machine_step {
    enum step_kind kind;
    uint64_t target;        /* 0 for a call that leaves the module */
    struct datum condition; /* whether a branch jumps */
    const char *callee;     /* or NULL */
    bool is_tail_call;
    struct datum futex_operation;
    struct datum futex_value;
};

/* What a library's function does, if it leaves no trace. */
enum quiet_call {
    QUIET_CONSTANT,
    QUIET_YIELD,
    QUIET_CLOCK,
    QUIET_CLOCK_BY_POINTER,
    QUIET_TRY_LOCK,
};

/* With nothing known. */
void machine_start(struct machine *machine, struct module *module, uint64_t address);

/* Gives a machine that has just been started the state of a sampled thread. */
void machine_load(struct machine *machine, const struct unwind_registers *registers);

struct machine_step machine_step(struct machine *machine);

/* False if calls nest too deeply. */
bool machine_enter(struct machine *machine, const struct machine_step *call);
/* False if it was a tail call of the function that the machine was started in. */
bool machine_skip_call(struct machine *machine, const struct machine_step *call,
                       enum quiet_call effect);
