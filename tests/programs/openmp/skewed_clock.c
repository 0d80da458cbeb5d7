/* Preloaded, this puts the wall clock SKEW_NS ahead, as on a host whose clock is wrong. */
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

#define BILLION 1000000000LL

static int skewed_time(clockid_t clock, struct timespec *time)
{
    int (*real)(clockid_t, struct timespec *) = dlsym(RTLD_NEXT, "clock_gettime");
    int result = real(clock, time);
    const char *skew = getenv("SKEW_NS");

    if (clock == CLOCK_REALTIME && skew) {
        long long ns = time->tv_sec * BILLION + time->tv_nsec + strtoll(skew, NULL, 10);

        *time = (struct timespec){ns / BILLION, ns % BILLION};
    }
    return result;
}

extern __typeof__(skewed_time) clock_gettime __attribute__((alias("skewed_time")));
