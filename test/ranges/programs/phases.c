// Knows nothing of Lanescope. `phases STEPS STEP_MS [SLOWDOWN]` keeps pace with a simulated training step on the
// monotonic clock, and with SLOWDOWN its range "compute" runs on for that share longer.
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>
#include <time.h>

static void sleepUntil(long long milliseconds) {
  const struct timespec due = {milliseconds / 1000, milliseconds % 1000 * 1000000};
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) != 0) {
  }
}

static void phase(const char* name, long long from, long long to) {
  sleepUntil(from);
  nvtxRangePushA(name);
  sleepUntil(to);
  nvtxRangePop();
}

int main(int count, char** arguments) {
  const int steps = atoi(arguments[1]);
  const int length = atoi(arguments[2]);
  const double slowdown = count > 3 ? atof(arguments[3]) : 0;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  long long began = ((now.tv_sec * 1000LL + now.tv_nsec / 1000000 + 400) / length + 1) * length;
  for (int step = 0; step < steps; step++, began += length) {
    phase("load", began, began + 100);
    phase("compute", began + 100, began + 300 + (long long)(200 * slowdown));
    phase("all-reduce", began + 350, began + length);
  }
  return 0;
}
