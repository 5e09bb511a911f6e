#pragma once

#include <chrono>
#include <cstdint>

namespace lanescope {

constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kSecond = 1'000'000'000;

// Nanoseconds on CLOCK_MONOTONIC, the clock of process.hrtime() and of every timestamp we report.
inline int64_t now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

}  // namespace lanescope
