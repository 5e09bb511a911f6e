#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace lanescope::simulator {

constexpr size_t kMaxChips = 128;
constexpr size_t kStations = 9;

// The state that all processes on the same simulated chips share, as they would share the hardware.
// It is the content of the state file, which tests read.
struct Registers {
  std::atomic<int64_t> collisions;  // windows during which another sampler reset the counters
  std::atomic<int64_t> poweredOn;   // monotonic nanoseconds; 0 until somebody samples
  std::array<std::array<std::atomic<int64_t>, kStations>, kMaxChips> countersResetAt;
};

// Maps the state file, and starts it afresh if no other process has it open. Null if it cannot be opened.
Registers* mapRegisters(const char* path);

}  // namespace lanescope::simulator
