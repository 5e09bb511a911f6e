// `lanescope-exec MASK PROGRAM [ARGUMENT...]` becomes the program, with the signals of MASK ignored. Node cannot start
// a child that way. MASK is hexadecimal, as SigIgn in /proc/PID/status.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

int main(int count, char** arguments) {
  if (count < 3) return 2;
  const unsigned long long mask = std::strtoull(arguments[1], nullptr, 16);
  for (int number = 1; number <= 64; number++) {
    if ((mask >> (number - 1) & 1U) != 0) std::signal(number, SIG_IGN);
  }
  execvp(arguments[2], arguments + 2);
  std::perror(arguments[2]);
  return 126;
}
