#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "readers/h3p_library.h"
#include "sampler/clock.h"
#include "sampler/reader.h"

namespace lanescope::h3p {

// Samples one chip. src/sources/h3p/layout.ts names the same slots and parts.
class ChipReader final : public Reader {
 public:
  enum ChipSlot : uint8_t {
    kAlive,              // missing while the chip does not answer, and then so is everything else
    kObserved,           // nanoseconds for which the counters ran in this window
    kTimingError,        // how far kObserved may be off, because a sweep was held up
    kTemperature,        // a double; set about once a second
    kTemperatureStatus,  // set when the sensor was asked and gave an error
    kChipSlots,
  };
  enum PortSlot : uint8_t {
    kBytes = 0,    // received, transmitted: in this window
    kPackets = 2,  // likewise
    kErrors = 4,   // the four registers as they stand
    kLink = 8,     // generation * 256 + width
    kPortSlots = 9,
  };
  enum Part : uint8_t { kReadBytes = 1, kReadPackets = 2, kReadErrors = 4, kReadTemperature = 8 };

  // `ports` must be ports that the scan found, and at least one: the library does not check them.
  ChipReader(const Library& library, int chip, std::vector<int> ports);

  // Chooses what later ticks read, as a sum of Parts. Any thread may call it.
  void select(unsigned parts) { parts_.store(parts, std::memory_order_relaxed); }

  [[nodiscard]] size_t valueCount() const override { return kChipSlots + ports_.size() * kPortSlots; }
  void read(Frame& frame) override;

 private:
  struct Sweep {
    int64_t middle;
    int64_t duration;
    bool succeeded;
  };

  [[nodiscard]] bool answers() const;
  Sweep sweep(int (*call)(int)) const;
  int64_t timingError(const Sweep& stopped);
  void turnWindow(Frame& frame, unsigned parts);
  void readPorts(Frame& frame, unsigned parts) const;
  void readTemperature(Frame& frame);

  const Library library_;
  const int chip_;
  const std::vector<int> ports_;
  std::atomic<unsigned> parts_{0};
  Sweep started_{};
  std::array<int64_t, 3> recentSweeps_{kSecond, kSecond, kSecond};
  int64_t temperatureDue_ = 0;
};

}  // namespace lanescope::h3p
