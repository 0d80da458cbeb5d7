// As bodies.c, for C++'s names.
namespace physics
{
volatile int sink;

template <typename T> struct Grid {
    Grid()
    {
#pragma omp parallel /* parallel in physics::Grid<double>::Grid */
        sink = 1;
    }

    __attribute__((noinline)) T operator()(T factor) const
    {
#pragma omp parallel /* parallel in physics::Grid<double>::operator() */
        sink = sink * static_cast<int>(factor);
        return factor;
    }
};

namespace
{
struct Local {
    void relax(int count)
    {
#pragma omp parallel for /* parallel in physics::(anonymous namespace)::Local::relax */
        for (int i = 0; i < count; i++) {
#pragma omp task /* task in physics::(anonymous namespace)::Local::relax */
            sink = i;
        }
    }
};
} // namespace
} // namespace physics

int main(int argc, char **)
{
    physics::Grid<double> grid;
    auto twice = [&](int times) {
#pragma omp parallel /* parallel in main::{lambda}::operator() */
        physics::sink = times;
    };

    physics::Local().relax(argc);
    twice(argc);
#pragma omp parallel /* parallel in main */
    physics::sink = argc;
    return static_cast<int>(grid(argc));
}
