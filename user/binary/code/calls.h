/* What the machine code says about a call. */
#pragma once

#include "binary/code/decode.h"
#include "binary/symbols/symbols.h"

/* A call, or a jump that leaves its function. */
struct call {
    uint64_t address; /* of the instruction */
    bool indirect;    /* through a register or a pointer; a GOT slot is not */
    /* In a runtime: the function's previous call, in address order, is indirect. */
    bool follows_indirect;
    /* The import, through a PLT or the GOT, or else the target's symbol; NULL if there is none. */
    const char *callee;
    uint64_t target;         /* the callee, if it is in this file; else 0 */
    const struct body *body; /* what a fork is given to run, or NULL */
    uint32_t team_size;      /* a fork's constant num_threads, or 0 */
    /* The static object that a lock or critical call is given, or 0. */
    uint64_t lock;
};

/* Decodes the call that ends at return_address. False if there is none. */
bool calls_decode(struct module *module, uint64_t return_address, struct call *call);

/* The same call as a bare instruction, which costs less; or NULL. */
const struct instruction *calls_ending_at(struct module *module, uint64_t return_address);

/* Fills jumps with the tail calls of the function at address, and returns how many. */
size_t calls_tail_jumps(struct module *module, uint64_t function, struct call *jumps, size_t max);

/* A new array of struct call: a function's calls and tail calls, or none if it has over max. */
GArray *calls_of_function(struct module *module, uint64_t function, size_t max);

enum call_verdict {
    CALL_IGNORED,
    CALL_WANTED,
    CALL_FORBIDDEN,
};

typedef enum call_verdict call_judge(const struct call *call, const void *data);

/*
 * Whether each path through its function to the instruction at address makes a wanted call, and no
 * forbidden one after that. Gives the return address of the nearest wanted call.
 */
bool calls_on_every_path(struct module *module, uint64_t address, call_judge *judge,
                         const void *data, uint64_t *wanted);

/* Whether the instruction at address is in a short loop that holds the CPU's spin-wait hint. */
bool calls_in_spin_loop(struct module *module, uint64_t address);

/* Whether the function at address is a wrapper of a system call, or jumps to one. */
bool calls_wraps_system_call(struct module *module, uint64_t function);
