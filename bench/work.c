// An application that fills every core. Usage: work THREADS
// For each line on standard input, it prints the work done so far and its CPU seconds.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// Each thread's table fits its core's cache, so that whoever else runs there is felt.
enum { kWords = 1 << 15, kMaxThreads = 1024 };
static struct {
  _Alignas(128) atomic_ulong rounds;
} progress[kMaxThreads];

static void* work(void* rounds) {
  unsigned long* table = calloc(kWords, sizeof *table);
  for (unsigned long state = 1;; atomic_fetch_add((atomic_ulong*)rounds, 1)) {
    for (int step = 0; step < 10000; step++) {
      state = state * 6364136223846793005UL + 1;
      table[(state >> 40) % kWords] += state;
    }
  }
}

int main(int argc, char** argv) {
  const int threads = argc > 1 ? atoi(argv[1]) : 0;
  if (threads < 1 || threads > kMaxThreads) return 2;
  for (int i = 0; i < threads; i++) pthread_create(&(pthread_t){0}, NULL, work, &progress[i].rounds);
  while (getchar() != EOF) {
    unsigned long rounds = 0;
    for (int i = 0; i < threads; i++) rounds += progress[i].rounds;
    struct timespec wall, used;
    clock_gettime(CLOCK_MONOTONIC, &wall);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    printf("%lu %.6f %.6f\n", rounds, wall.tv_sec + wall.tv_nsec / 1e9, used.tv_sec + used.tv_nsec / 1e9);
    fflush(stdout);
  }
  return 0;
}
