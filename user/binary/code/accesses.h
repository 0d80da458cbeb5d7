/* The memory that an interrupted thread was using. Each architecture implements this. */
#pragma once

#include "arch_unwind.h"
#include "binary/module.h"

/* How to compute an access's address from the registers of a thread that stopped at one place. */
struct access {
    uint64_t instruction; /* that makes it */
    int64_t displacement;
    int8_t base; /* registers, in a numbering that only access_address() reads */
    int8_t index;
    uint8_t scale;
    uint8_t size; /* in bytes; 0 if there is no access to go by */
    bool writes;  /* or reads what the same stretch of code stores back */
    bool only_stores;
    bool is_atomic;
};

/*
 * An interrupt waits for the running instruction, so this is the access of the instruction before
 * address, if that has left its registers intact; else of the one at address. The thread's own
 * stack frame and thread-local variables do not count.
 */
struct access access_at(struct module *module, uint64_t address);

uint64_t access_address(const struct access *access, const struct unwind_registers *registers);
