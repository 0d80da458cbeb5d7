/*
 * Constructs in the forms that compilers rearrange. Each directive's comment says what it is, and
 * each call of within() gives the line of the directive that it belongs to.
 */
#include <omp.h>

void within(int line, long value);
void outside(long value);

extern double left[], right[];

void in_a_time_loop(int count, int steps)
{
#pragma omp parallel
    for (int step = 0; step < steps; step++) {
#pragma omp for /* loop static */
        for (int i = 0; i < count; i++)
            left[i] = right[i] * 2;
#pragma omp for nowait /* loop static */
        for (int i = 0; i < count; i++)
            within(__LINE__ - 2, i);
#pragma omp for schedule(static, 4) /* loop static,4 */
        for (int i = 0; i < count; i++)
            within(__LINE__ - 2, i);
#pragma omp single /* single */
        within(__LINE__ - 1, 0);
        for (int i = 0; i < steps; i++)
            within(__LINE__ + 1, i);
#pragma omp barrier /* barrier */

#pragma omp for schedule(dynamic, 16) /* loop dynamic,16 */
        for (int i = 0; i < count; i++)
            within(__LINE__ - 2, i);
#pragma omp sections /* sections */
        {
#pragma omp section
            within(__LINE__ - 3, 1);
#pragma omp section
            within(__LINE__ - 5, 2);
        }
#pragma omp single /* single */
        {
            within(__LINE__ - 2, 0);
#pragma omp taskloop /* taskloop */
            for (unsigned long i = 0; i < (unsigned long)count; i++)
                outside((long)i);
        }
#pragma omp for schedule(runtime) /* loop runtime */
        for (unsigned long i = 0; i < (unsigned long)count; i++)
            within(__LINE__ - 2, (long)i);
    }
}

void sharing_a_barrier(int mode, int rows, int columns)
{
#pragma omp parallel
    {
        if (mode) {
#pragma omp for /* loop static */
            for (int i = 0; i < rows; i++)
                within(__LINE__ - 2, i);
        } else {
#pragma omp for collapse(2) /* loop static */
            for (int i = 0; i < columns; i++) {
                for (int j = 0; j < rows; j++)
                    within(__LINE__ - 3, i + j);
            }
        }
#pragma omp for ordered schedule(guided, 3) nowait /* loop guided,3 */
        for (int i = 0; i < columns; i++) {
#pragma omp ordered
            within(__LINE__ - 3, i);
        }
#pragma omp barrier /* barrier */
        outside(mode);
    }
}

void orphaned(int count)
{
#pragma omp for /* loop static */
    for (int i = 0; i < count; i++) {
        /* A switch has a table of jumps, which leads to its cases. */
        switch (i % 7) {
        case 0:
            within(__LINE__ - 5, 3);
            break;
        case 1:
            outside(i);
            break;
        case 2:
            left[i] = 1;
            break;
        case 3:
            right[i] = 2;
            break;
        case 4:
            left[i] += right[i];
            break;
        default:
            within(__LINE__ - 20, i);
        }
    }
}

double combined(int count)
{
    double sum = 0;

#pragma omp parallel for reduction(+ : sum) /* loop static */
    for (int i = 0; i < count; i++)
        sum += left[i];
#pragma omp parallel for schedule(dynamic) /* loop dynamic,1 */
    for (int i = 0; i < 100; i++)
        within(__LINE__ - 2, i);
#pragma omp parallel for /* loop static */
    for (int i = 0; i < count; i++)
        left[i] = 0;
    return sum;
}

/* Neither loop is shared out. */
void replicated(void)
{
#pragma omp parallel
    {
        int number = omp_get_thread_num();
        int size = omp_get_num_threads();

        for (int i = 0; i < size; i++)
            outside(i);
        if (number == size - 1) {
            for (int i = 0; i < number; i++)
                outside(i);
        }
    }
}

/* The bounds are alike, so a thread with no iterations is led past all the loops at once. */
void in_a_row(int count)
{
#pragma omp parallel
    {
#pragma omp for /* loop static */
        for (int i = 0; i < count; i++)
            outside(i + 1);
#pragma omp for /* loop static */ // schedule(static, 5)
        for (int i = 0; i < count; i++)
            outside(i + 2);
#pragma omp for /* loop static */
        for (int i = 0; i < count; i++)
            outside(i + 3);
#pragma omp barrier /* barrier */
        outside(0);
    }
}

static inline __attribute__((always_inline)) void inlined(int count)
{
#pragma omp for /* loop static */
    for (int i = 0; i < count; i++)
        within(__LINE__ - 2, i);
}

// clang-format off
void on_one_line(int count)
{
#pragma omp parallel
    {
#pragma omp for schedule(guided, 2) /* loop guided,2 */
        for (int i = 0; i < 2 * count; i++) within(__LINE__ - 1, i);
        inlined(count);
    }
}
// clang-format on
