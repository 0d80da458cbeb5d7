/* A library whose generator keeps its state in a thread-local variable. */
#include <stdint.h>

#ifdef FIXED
__attribute__((tls_model("initial-exec")))
#endif
static _Thread_local uint32_t state = 1;

uint32_t next_random(void)
{
    state += 0x9e3779b9; /* FAULT+1 */
    return state ^ state >> 15;
} /* FAULT */
