// The least that sampling can cost: sleep to a deadline, read the files, and nothing else.
// Usage: floor INTERVAL_NS FILE...   Prints the CPU nanoseconds per tick over five seconds.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static long nanoseconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

int main(int argc, char** argv) {
  const long interval = atol(argv[1]), ticks = 5000000000L / interval;
  int files[argc];
  for (int i = 2; i < argc; i++) files[i] = open(argv[i], O_RDONLY);
  prctl(PR_SET_TIMERSLACK, 1);
  long deadline = nanoseconds(CLOCK_MONOTONIC);
  const long used = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
  for (long tick = 0; tick < ticks; tick++) {
    deadline += interval;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){deadline / 1000000000L, deadline % 1000000000L},
                    NULL);
    char text[64];
    for (int i = 2; i < argc; i++) {
      if (pread(files[i], text, sizeof text, 0) < 0) return 1;
    }
  }
  printf("%ld\n", (nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - used) / ticks);
  return 0;
}
