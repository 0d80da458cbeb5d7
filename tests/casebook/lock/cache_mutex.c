/* A cache of series holds its pthread mutex while it computes what was missing. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>

#define SIZE 4900
#define SLOTS 256

static pthread_mutex_t cache_mutex = PTHREAD_MUTEX_INITIALIZER;
static int keys[SLOTS];
static double values[SLOTS];

static double series(int key)
{
    double sum = 0;
    for (int k = 1; k < 20000; k++) /* FAULT+1 */
        sum += log(key + k) / k;
    return sum;
}

static double look_up(int key)
{
    int slot = key % SLOTS;
    pthread_mutex_lock(&cache_mutex); /* FAULT */
    if (keys[slot] != key) {
#ifdef FIXED
        pthread_mutex_unlock(&cache_mutex);
        double fresh = series(key);
        pthread_mutex_lock(&cache_mutex);
        values[slot] = fresh;
#else
        values[slot] = series(key); /* FAULT */
#endif
        keys[slot] = key;
    }
    double value = values[slot];
    pthread_mutex_unlock(&cache_mutex);
    return value;
}

int main(void)
{
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (int key = 1; key <= SIZE; key++)
        total += look_up(key);
    printf("%g\n", total);
}
