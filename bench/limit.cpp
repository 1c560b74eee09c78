// Prints the processor's arithmetic limit: the rates of loops that touch registers alone, on all cores.
//
//   g++ -O3 -march=native -fopenmp limit.cpp -o limit && ./limit

#include <omp.h>

#include <algorithm>
#include <cstdio>

namespace {

#ifdef __AVX512F__
constexpr int BYTES = 64;
#else
constexpr int BYTES = 32;
#endif
using Floats = float __attribute__((vector_size(BYTES)));
using Bits = int __attribute__((vector_size(BYTES)));

// Enough independent sums to hide each operation's latency.
constexpr int SUMS = 12, STEPS = 20'000'000;

// The best of several rounds, in 10⁹ terms a second.
template <class Add>
double rate(Add add) {
  double best = 0;
  for (int round = 0; round < 20; ++round) {
    double start = omp_get_wtime();
#pragma omp parallel
    {
      Floats sums[SUMS] = {}, a = {}, b = {};
      for (int step = 0; step < STEPS; ++step) {
#pragma GCC unroll SUMS
        for (Floats& sum : sums) {
          // Keeps the compiler from working out a term only once.
          asm volatile("" : "+v"(a), "+v"(b), "+v"(sum));
          sum = add(sum, a, b);
        }
      }
    }
    double terms = 1e-9 * STEPS * SUMS * (BYTES / sizeof(float)) * omp_get_max_threads();
    best = std::max(best, terms / (omp_get_wtime() - start));
  }
  return best;
}

}  // namespace

int main() {
  auto product = [](Floats sum, Floats a, Floats b) { return sum + a * b; };
  auto distance = [](Floats sum, Floats a, Floats b) { return sum + Floats(Bits(a - b) & 0x7fffffff); };
  std::printf("%.0f G multiply-adds and %.0f G L1 terms a second\n", rate(product), rate(distance));
}
