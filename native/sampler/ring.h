#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace lanescope {

// A queue of equally sized frames between exactly one writer thread and one reader thread.
//
// - Neither side blocks, locks or allocates.
// - The reader gets whole frames, in the order written, each once.
// - When the ring is full the new frame is refused; frames already queued are never overwritten.
// - An empty ring starts over at its front, so it touches only the memory that its longest queue has needed.
class Ring {
 public:
  Ring(size_t frameWords, size_t capacity)
      : frameWords_(frameWords), capacity_(capacity), words_(new uint64_t[frameWords * capacity]) {}

  // Writer only. `frame` holds one frame's words. False if the ring is full.
  bool push(std::span<const uint64_t> frame) {
    const uint64_t written = written_.load(std::memory_order_relaxed);
    const uint64_t queued = written - read_.load(std::memory_order_acquire);
    if (queued == capacity_) return false;
    if (queued == 0) front_ = written;  // the reader looks at it only while frames are queued
    std::ranges::copy(frame, slot(written).begin());
    written_.store(written + 1, std::memory_order_release);  // pairs with the acquire in size()
    return true;
  }

  // Reader only. Frames ready to pop.
  [[nodiscard]] size_t size() const {
    return written_.load(std::memory_order_acquire) - read_.load(std::memory_order_relaxed);
  }

  // Reader only. Moves as many whole frames as fit into `out`, and returns their number.
  size_t pop(std::span<uint64_t> out) {
    const uint64_t read = read_.load(std::memory_order_relaxed);
    const size_t count = std::min(size(), out.size() / frameWords_);
    for (size_t i = 0; i < count; i++) std::ranges::copy(slot(read + i), out.subspan(i * frameWords_).begin());
    read_.store(read + count, std::memory_order_release);  // pairs with the acquire in push()
    return count;
  }

 private:
  std::span<uint64_t> slot(uint64_t position) {
    return {&words_[(position - front_) % capacity_ * frameWords_], frameWords_};
  }

  const size_t frameWords_;
  const size_t capacity_;
  std::unique_ptr<uint64_t[]> words_;  // NOLINT(modernize-avoid-c-arrays): a vector would touch all of it
  uint64_t front_ = 0;                 // the position of the frame in the first slot
  std::atomic<uint64_t> written_{0};
  std::atomic<uint64_t> read_{0};
};

}  // namespace lanescope
