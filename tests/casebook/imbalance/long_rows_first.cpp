// The upper triangle of a kernel matrix: earlier rows are longer, so guided would gain nothing.
#include <cmath>
#include <cstdio>
#include <vector>

#define SIZE 16

static double kernel_sum(const std::vector<double> &samples, double width)
{
    const int count = samples.size();
    double sum = 0;
#ifdef FIXED
#pragma omp parallel for reduction(+ : sum) schedule(dynamic, 16)
#else
#pragma omp parallel for reduction(+ : sum) schedule(static) /* FAULT+2 */
#endif
    for (int i = 0; i < count; i++)
        for (int j = i + 1; j < count; j++)
            sum += std::exp(-std::fabs(samples[i] - samples[j]) / width);
    return sum;
}

int main()
{
    std::vector<double> samples(4000);
    for (size_t i = 0; i < samples.size(); i++)
        samples[i] = std::sin(i);
    double total = 0;
    for (int trial = 1; trial <= SIZE; trial++)
        total += kernel_sum(samples, 0.1 * trial);
    std::printf("%g\n", total);
}
