/* Spends its time in or under code that is hard to unwind. Arguments: which code, and seconds. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#include "truth.h"
#include "unheard.h"

#define STACK_BYTES (64 * 1024)

static double seconds;
static volatile int signals_handled;
static ucontext_t scheduler;
static ucontext_t coroutine;

static NOINLINE void handler(int number)
{
    TIMED("handler") COMPUTE(700000);
    signals_handled += number == SIGALRM;
}

static NOINLINE void interrupted(void)
{
    BURN(seconds);
}

static NOINLINE void under_signals(int flags)
{
    struct itimerval often = {{0, 3100}, {0, 3100}};

    sigaltstack(&(stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    TIMED("all") interrupted();
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}

static NOINLINE void read_the_clock(void)
{
    for (double end = truth_now() + seconds; truth_now() < end;)
        continue;
}

/* Built with -fno-builtin, so that the stub is much of the work. */
static NOINLINE void call_through_plt(void)
{
    volatile long value = 0;

    for (double end = truth_now() + seconds; truth_now() < end;) {
        for (int i = 0; i < 100000; i++)
            value = labs(i);
    }
    (void)value;
}

static NOINLINE void called_back(void)
{
    TIMED("callback") COMPUTE(700000);
}

static NOINLINE void run_generated_code(void)
{
    /* It leaves a return address of the program's where a guessing unwinder would look. */
    static const unsigned char code[] = {
        0xff, 0x34, 0x24,             /* push (%rsp) */
        0xb9, 0x00, 0x00, 0x20, 0x00, /* mov $0x200000, %ecx */
        0xff, 0xc9, 0x75, 0xfc,       /* 1: dec %ecx; jnz 1b */
        0xff, 0xd7,                   /* call *%rdi */
        0x58, 0xc3,                   /* pop %rax; ret */
    };
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memcpy(page, code, sizeof(code));
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    for (double end = truth_now() + seconds; truth_now() < end;) {
        TIMED("all")((void (*)(void (*)(void)))page)(called_back);
    }
}

static NOINLINE void in_coroutine(void)
{
    for (;;) {
        COMPUTE(100);
        swapcontext(&coroutine, &scheduler);
    }
}

static NOINLINE void switch_contexts(void)
{
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
    makecontext(&coroutine, in_coroutine, 0);
    for (double end = truth_now() + seconds; truth_now() < end;) {
        for (int i = 0; i < 1000; i++) {
            COMPUTE(100);
            swapcontext(&scheduler, &coroutine);
        }
    }
}

int main(int argc, char **argv)
{
    seconds = truth_argument(argc, argv, 2, 0.2);
    if (strcmp(argv[1], "signal") == 0)
        under_signals(0);
    else if (strcmp(argv[1], "signal-stack") == 0)
        under_signals(SA_ONSTACK);
    else if (strcmp(argv[1], "signal-stack-unheard") == 0)
        UNHEARD() under_signals(SA_ONSTACK);
    else if (strcmp(argv[1], "vdso") == 0)
        read_the_clock();
    else if (strcmp(argv[1], "plt") == 0)
        call_through_plt();
    else if (strcmp(argv[1], "jit") == 0)
        run_generated_code();
    else
        switch_contexts();
    truth_print();
    return 0;
}
