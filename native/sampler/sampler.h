#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "sampler/reader.h"
#include "sampler/ring.h"

namespace lanescope {

// Runs a reader on its own thread, on absolute monotonic deadlines, and queues a frame per tick.
//
// The first tick runs at once. A late tick never moves later deadlines; those it overran are skipped and counted.
// Where the reader's blind time matters, the deadlines wander at random about their mean, so that it keeps no phase
// against periodic traffic.
// The thread is never joined and shares ownership of all it touches, so a reader that hangs cannot block its owner.
// A reader that shares threads has its ticks from tick_pool.h instead.
class Sampler {
 public:
  Sampler(std::shared_ptr<Reader> reader, int64_t intervalNs, size_t capacity);
  ~Sampler();
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  [[nodiscard]] size_t frameWords() const;
  // The reading side of the queue, for one thread.
  Ring& ring();

  // The next deadline becomes the last tick's plus the new interval.
  void setInterval(int64_t intervalNs);
  // Asks for one last tick, now, so that totals reach the moment of stopping. Idempotent.
  void stop();
  // Whether the last tick has been queued, after waiting at most this long for it.
  bool waitUntilStopped(int64_t timeoutNs);

 private:
  class Worker;
  std::shared_ptr<Worker> worker_;
  std::function<void()> leavePool_;  // if its reader shares threads
};

}  // namespace lanescope
