#pragma once

// What NVML answers with a list, or after a wait. These allocate and block, so they run apart from any reader.

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "readers/nvml_library.h"

namespace lanescope::nvml {

// Rows of numbers, end to end. None unless the status is success.
struct Rows {
  Status status = kUninitialized;
  std::vector<double> numbers;
};

// A GPU, with what is kept from one call to the next. Each method may run on one thread at a time.
class GpuLists : public Gpu {
 public:
  explicit GpuLists(Gpu gpu) : Gpu(std::move(gpu)) {}

  // Rows of pid and bytes.
  [[nodiscard]] Rows processes(bool graphics) const;
  // Rows of pid, percent busy and percent of memory activity, since the last call. Idle processes have none.
  Rows processActivity();
  // Rows of MIG GPU instance and percent busy since the last call, which is NaN at first.
  Rows instanceActivity();
  // Waits for an XID error and gives its code, or else until the library closes or a call fails.
  Rows nextXid();

 private:
  uint64_t activitySeen_ = 0;
  std::map<uint32_t, std::pair<GpmSample, GpmSample>> samples_;
  std::map<uint32_t, double> lastActivity_;
  EventSet events_ = nullptr;
  bool isListening_ = false;
};

}  // namespace lanescope::nvml
