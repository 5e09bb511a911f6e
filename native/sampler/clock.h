#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

namespace lanescope {

constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kSecond = 1'000'000'000;

// Nanoseconds on CLOCK_MONOTONIC, the clock of process.hrtime() and of every timestamp we report.
inline int64_t now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

// Nanoseconds for which the calling thread has been on a processor.
inline int64_t threadTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

}  // namespace lanescope
