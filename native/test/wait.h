#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <thread>

#include "sampler/clock.h"
#include "test/check.h"

namespace lanescope::test {

constexpr int64_t kPatience = 20 * kSecond;

inline void sleepMilliseconds(int count) { std::this_thread::sleep_for(std::chrono::milliseconds(count)); }

inline void waitFor(const std::function<bool()>& condition) {
  for (const int64_t deadline = now() + kPatience; !condition(); sleepMilliseconds(1)) check(now() < deadline);
}

inline auto entriesIn(const char* folder) { return std::distance(std::filesystem::directory_iterator(folder), {}); }

}  // namespace lanescope::test
