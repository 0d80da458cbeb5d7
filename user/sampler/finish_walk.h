/* The part of a stack walk that runs in user space. */
#pragma once

#include "abi/observation.h"
#include "binary/code/call_targets.h"
#include "target/address_space.h"

struct stack_bytes {
    uint64_t address;
    size_t size;
    const uint8_t *bytes;
};

struct walk_request {
    const struct address_space *space;
    uint64_t time_ns;
    struct unwind_registers registers; /* none are known in 32-bit code */
    const struct stack_bytes *copy;    /* if NULL, the stack is read from memory_fd */
    int memory_fd;
    bool reads_beyond_copy; /* from memory_fd */
    bool is_trial; /* it starts at a guess, so each call must fit, and all code have rows */
    struct unwind_registers *last_registers; /* unless NULL, set to those of the last frame */
    uint64_t *top; /* unless NULL, raised to the stack pointer of the outermost frame */
};

/* Appends to the *depth frames that are there, up to MAX_FRAMES. */
enum walk_outcome finish_walk(const struct walk_request *request, __u64 *frames, uint32_t *depth);

/* How the call before a return address can have led to the code at another address. */
enum way_in call_can_lead_to(const struct walk_request *request, uint64_t return_address,
                             uint64_t code);
