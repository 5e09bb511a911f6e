// Prints the CPU nanoseconds of one instrumented call, first calls included. The program has a C function, and a
// method and a function template for each of STAGES types: the time of a look-up grows with their number.

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <utility>

#ifndef STAGES
#define STAGES 1
#endif
#define APART __attribute__((noinline))
#define UNSEEN __attribute__((no_instrument_function))

extern "C" APART int next_index(int index) { return index + 1; }

namespace solver {
template <int Stage>
struct Grid {
  APART static double relax(int index, double weight) { return weight * Stage + index; }
};

template <int Stage>
APART double accumulate(double sum, double term) {
  return sum + term * Stage;
}
}  // namespace solver

template <int... Stage>
UNSEEN static int run(int turns, std::integer_sequence<int, Stage...> /*stages*/) {
  volatile double sum = 0;
  int i = 0;
  while (i < turns)
    ((sum = solver::accumulate<Stage>(sum, solver::Grid<Stage>::relax(i, 0.5)), i = next_index(i)), ...);
  return i * 3;
}

int main(int /*count*/, char** arguments) {
  const std::clock_t began = std::clock();
  const int calls = run(std::atoi(arguments[1]) / 3, std::make_integer_sequence<int, STAGES>());
  std::printf("ns=%f\n", static_cast<double>(std::clock() - began) * 1e9 / CLOCKS_PER_SEC / calls);
}
