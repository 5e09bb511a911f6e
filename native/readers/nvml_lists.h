#pragma once

// What NVML answers with a list, or after a wait. These allocate and block, so they run apart from any reader.

#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "readers/nvml_library.h"

namespace lanescope::nvml {

// Rows of numbers, end to end. None unless the status is success.
struct Rows {
  Status status = kUninitialized;
  std::vector<double> numbers;
};

// Tells GPUs apart, within one start of NVML.
inline double idOf(Device device) { return static_cast<double>(reinterpret_cast<uintptr_t>(device)); }

// A GPU, with what is kept from one call to the next. Each method may run on one thread at a time.
class GpuLists : public Gpu {
 public:
  explicit GpuLists(Gpu gpu) : Gpu(std::move(gpu)) {}

  // Rows of pid and bytes.
  [[nodiscard]] Rows processes(bool graphics) const;
  // Rows of pid, percent busy and percent of memory activity, since the last call. Idle processes have none.
  Rows processActivity();
  // A row for each MIG GPU instance, or else one for the GPU: its id, then each of these GPM metrics since the last
  // call. A metric is NaN where there is no earlier sample to go by, and -1 where the GPU does not have it.
  Rows activity(bool ofInstances, const std::vector<uint32_t>& metrics);
  // Waits for an XID error and gives its code and the idOf() its GPU, or else until the library closes or a call fails.
  Rows nextXid();

 private:
  struct Samples {
    GpmSample earlier = nullptr, later = nullptr;
    int64_t takenAt = 0;  // of `later`; 0 if that holds nothing
  };

  Status listInstances(std::set<uint32_t>& ids) const;
  Status measure(uint32_t id, const std::vector<uint32_t>& metrics, std::vector<double>& row);

  uint64_t activitySeen_ = 0;
  std::map<uint32_t, Samples> samples_;
  EventSet events_ = nullptr;
  bool isListening_ = false;
};

}  // namespace lanescope::nvml
