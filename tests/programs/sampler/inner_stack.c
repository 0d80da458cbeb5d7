/* A thread that is first seen on a coroutine, whose stack lies inside one of its own frames. */
#include <pthread.h>
#include <ucontext.h>

#include "truth.h"

#define COROUTINE_STACK_BYTES 8192

static NOINLINE void in_coroutine(void)
{
    BURN(0.1);
}

static NOINLINE void below_coroutine(void)
{
    BURN(0.2);
}

static NOINLINE void *host(void *unused)
{
    char stack[COROUTINE_STACK_BYTES];
    ucontext_t own;
    ucontext_t coroutine;

    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    coroutine.uc_link = &own;
    makecontext(&coroutine, in_coroutine, 0);
    swapcontext(&own, &coroutine);
    below_coroutine();
    KEEP_FRAME();
    return unused;
}

int main(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, host, NULL);
    return pthread_join(thread, NULL);
}
