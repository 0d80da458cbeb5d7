/* A task's user-mode registers and system call, on x86-64. */
#pragma once

#include "bpf/maps.bpf.h"

#define SYSTEM_CALL_FUTEX 202
#define USER_32_BIT_SEGMENT 0x23

/* struct pt_regs, whose layout is ABI. */
struct saved_registers {
    __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    __u64 system_call, ip, cs, flags, sp, ss;
};

/* struct bpf_perf_event_data, likewise. */
struct perf_context {
    struct saved_registers registers;
    __u64 sample_period;
};

struct system_call {
    __s32 number;
    bool is_futex;
    __u64 arguments[3];
};

static __always_inline bool interrupted_kernel(const struct perf_context *context)
{
    return (*(const volatile __u64 *)&context->registers.cs & 3) == 0;
}

static __always_inline __u64 thread_pointer_of(const struct task_struct *task)
{
    return task->thread.fsbase;
}

/* Returns false for 32-bit code, which cannot be unwound. */
static __always_inline bool read_user_registers(struct task_struct *task,
                                                struct unwind_registers *registers,
                                                struct system_call *call)
{
    /* Read in place: a copy would fill the 512 bytes of stack that a chain of calls may use. */
    const struct saved_registers *saved = (void *)bpf_task_pt_regs(task);

    *registers = (struct unwind_registers){
        .value = {saved->ax, saved->dx, saved->cx, saved->bx, saved->si, saved->di, saved->bp,
                  saved->sp, saved->r8, saved->r9, saved->r10, saved->r11, saved->r12, saved->r13,
                  saved->r14, saved->r15},
        .ip = saved->ip,
        .known = UNWIND_ALL_REGISTERS,
        .interrupted = true,
        .flags = saved->flags,
    };

    bool is_64_bit = (__u16)saved->cs != USER_32_BIT_SEGMENT;
    *call = (struct system_call){
        .number = (__s32)saved->system_call,
        .is_futex = is_64_bit && saved->system_call == SYSTEM_CALL_FUTEX,
        .arguments = {saved->di, saved->si, saved->dx},
    };
    return is_64_bit;
}
