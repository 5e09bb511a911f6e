#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "readers/h3p_library.h"
#include "sampler/clock.h"
#include "sampler/reader.h"
#include "sampler/realtime.h"

namespace lanescope::h3p {

// Samples one chip. src/sources/h3p/layout.ts names the same slots and parts.
class ChipReader final : public Reader {
 public:
  enum ChipSlot : uint8_t {
    kAlive,              // missing while the chip does not answer, and then so is everything else
    kObserved,           // nanoseconds for which the counters ran in this window
    kHeldUp,             // the most that kObserved is off because the thread lost its processor inside a sweep
    kJitter,             // about how far it is off because sweeps ran unevenly; that evens out over windows
    kSweep,              // nanoseconds that a sweep takes on the processor, as a median of the latest
    kRefused,            // set while the kernel denies the real-time priority
    kTemperature,        // a double; set about once a second
    kTemperatureStatus,  // set when the sensor was asked and gave an error
    kChipSlots,
  };
  // After those, each kind of reading lies together for all ports, so that a kind nobody wants is never touched.
  struct Plane {
    size_t before;  // slots that a port has in the planes before
    size_t width;
  };
  static constexpr Plane kErrors{0, 4};   // the four registers as they stand
  static constexpr Plane kLink{4, 1};     // generation * 256 + width
  static constexpr Plane kBytes{5, 2};    // received, transmitted: in this window
  static constexpr Plane kPackets{7, 2};  // likewise
  static constexpr Plane kMix{9, 6};      // as kBytes: double words of writes, read requests, double words of read data
  static constexpr size_t kPortSlots = 15;
  enum Part : uint8_t {
    kReadBytes = 1,
    kReadPackets = 2,
    kReadErrors = 4,
    kReadTemperature = 8,
    kReadMix = 16,
    kReadLink = 32,
  };

  // `ports` must be ports that the scan found, and at least one: the library does not check them.
  // `slotFile` is as for Realtime.
  ChipReader(const Library& library, int chip, std::vector<int> ports, int slotFile);

  // Chooses what later ticks read: a sum of Parts for each port. Any thread may call it.
  void select(std::span<const uint8_t> partsByPort);

  [[nodiscard]] size_t valueCount() const override { return kChipSlots + ports_.size() * kPortSlots; }
  void read(Frame& frame) override;
  [[nodiscard]] int64_t blindTime() const override { return started_.succeeded ? usualSweep() : 0; }

 private:
  struct Sweep {
    int64_t middle;
    int64_t duration;
    int64_t processorTime;
    bool succeeded;
  };

  [[nodiscard]] size_t slotOf(Plane plane, size_t portIndex) const {
    return kChipSlots + plane.before * ports_.size() + portIndex * plane.width;
  }
  [[nodiscard]] bool answers() const;
  [[nodiscard]] int64_t usualSweep() const;
  Sweep sweep(int (*call)(int));
  void setTiming(Frame& frame, const Sweep& stopped) const;
  void readCounts(Frame& frame) const;
  void turnWindow(Frame& frame, unsigned parts);
  void readPorts(Frame& frame) const;
  void readTemperature(Frame& frame);

  const Library library_;
  const int chip_;
  const std::vector<int> ports_;
  std::vector<std::atomic<uint8_t>> portParts_;
  std::atomic<unsigned> parts_{0};  // of all ports together
  Sweep started_{};
  Realtime realtime_;
  std::array<int64_t, 9> recentSweeps_{};
  size_t sweeps_ = 0;
  int64_t temperatureDue_ = 0;
};

}  // namespace lanescope::h3p
