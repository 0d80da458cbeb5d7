/* Says which of FUNCTIONS exist, as a library does that works with or without them. */
#include <stdio.h>

#ifndef FUNCTIONS
#define FUNCTIONS(X) X(omp_init_lock)
#endif

void *dlsym(void *scope, const char *name);

#define DECLARE(name) extern void name(void) __attribute__((weak));
FUNCTIONS(DECLARE)

int main(void)
{
#define PROBE(name) printf("%s weak=%d dlsym=%d\n", #name, !!(name), !!dlsym(NULL, #name));
    FUNCTIONS(PROBE)
    return 0;
}
