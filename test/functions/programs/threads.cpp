// Threads that race to the same first calls, and the program's code that runs inside or after the hooks.

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>

void* operator new(size_t size) { return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }

void farewell() {}
struct Parting {
  ~Parting() { farewell(); }
};
static Parting atExit;
static thread_local Parting atThreadExit;
static pthread_barrier_t together;

int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
void quit() { pthread_exit(nullptr); }
void onSignal(int /*number*/) {}

void* work(void* /*argument*/) {
  (void)&atThreadExit;
  pthread_barrier_wait(&together);
  fibonacci(10);
  quit();
  return nullptr;
}

int main() {
  pthread_t threads[4];
  pthread_barrier_init(&together, nullptr, 4);
  for (pthread_t& thread : threads) pthread_create(&thread, nullptr, work, nullptr);
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  std::signal(SIGUSR1, onSignal);
  std::raise(SIGUSR1);
  if (fork() == 0) _exit(fibonacci(4));
  int status = 0;
  wait(&status);
  std::printf("the child gave %d\n", WEXITSTATUS(status));
}
