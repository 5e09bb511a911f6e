#pragma once

#include <cstddef>
#include <cstdint>

#include "sampler/frame.h"

namespace lanescope {

// What a sampler's thread does on each tick.
class Reader {
 public:
  virtual ~Reader() = default;

  // How many values a frame holds. Never changes.
  [[nodiscard]] virtual size_t valueCount() const = 0;

  // Sets the values that could be read, without allocating. It may block: only its own thread waits.
  // The frame is stamped with the middle of the call unless the reader sets Frame::kEnd itself.
  virtual void read(Frame& frame) = 0;

  // Nanoseconds of each tick in which the device counts nothing.
  [[nodiscard]] virtual int64_t blindTime() const { return 0; }

  // Whether it is one of many alike, whose ticks are better taken together (tick_pool.h). Its interval is then fixed.
  [[nodiscard]] virtual bool sharesThreads() const { return false; }
};

}  // namespace lanescope
