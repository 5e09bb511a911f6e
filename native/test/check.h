#pragma once

#include <functional>
#include <source_location>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace lanescope::test {

struct Case {
  const char* name;
  std::function<void()> run;
};

inline std::vector<Case>& cases() {
  static std::vector<Case> all;
  return all;
}

// Define one at namespace scope to add a test.
struct Test {
  Test(const char* name, std::function<void()> run) { cases().push_back({name, std::move(run)}); }
};

inline void check(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds) throw std::runtime_error(std::string(where.file_name()) + ":" + std::to_string(where.line()));
}

}  // namespace lanescope::test
