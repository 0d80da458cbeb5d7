#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* For threads 0 and 1: sleeps until it is this one's turn, and then hands the turn over. */
static inline void take_turn_by_futex(int self)
{
    static int turn;

    while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != self)
        syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, !self, NULL);
    __atomic_store_n(&turn, !self, __ATOMIC_RELEASE);
    syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1);
}
