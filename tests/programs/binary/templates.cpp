/* Regions in a class template's member, in a function template given a lambda, and in a lambda. */
#include "truth.h"

namespace grid
{

template <typename Cell> struct Field {
    NOINLINE void smooth(long steps)
    {
#pragma omp parallel num_threads(2) /* in the member */
        COMPUTE(steps * sizeof(Cell));
        KEEP_FRAME();
    }
};

template <typename Body> NOINLINE void for_each(int count, Body body)
{
#pragma omp parallel for num_threads(2) /* in the function template */
    for (int i = 0; i < count; i++)
        body(i);
    KEEP_FRAME();
}

} // namespace grid

int main()
{
    auto reduce = [](long steps) {
#pragma omp parallel num_threads(2) /* in the lambda */
        COMPUTE(steps);
    };

#pragma omp parallel num_threads(2) /* starts the runtime, which no figure below includes */
    KEEP_FRAME();
    TIMED("lambda") reduce(0);
    for (int step = 0; step < 25; step++) {
        TIMED("float") grid::Field<float>().smooth(200000);
        TIMED("double") grid::Field<double>().smooth(200000);
        TIMED("for_each") grid::for_each(2, [](int i) { COMPUTE(800000L * (i + 1)); });
        TIMED("lambda") reduce(1000000);
    }
    truth_print();
    return 0;
}
