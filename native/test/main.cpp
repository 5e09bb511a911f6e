#include <cstdio>

#include "test/check.h"

int main() {
  size_t failed = 0;
  for (const auto& [name, run] : lanescope::test::cases()) {
    try {
      run();
      std::printf("  ok      %s\n", name);
    } catch (const std::exception& error) {
      std::printf("  FAILED  %s (%s)\n", name, error.what());
      failed++;
    }
  }
  std::printf("%zu passed, %zu failed\n", lanescope::test::cases().size() - failed, failed);
  return failed == 0 ? 0 : 1;
}
