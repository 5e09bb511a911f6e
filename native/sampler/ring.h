#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>

#include "sampler/frame.h"

namespace lanescope {

// A queue of frames with equally many values, between exactly one writer thread and one reader thread.
//
// - Neither side blocks, locks or allocates.
// - The reader gets whole frames, in the order written, each once.
// - When the ring is full the new frame is refused; frames already queued are never overwritten.
// - An empty ring starts over at its front, so it touches only the memory that its longest queue has needed.
class Ring {
 public:
  Ring(size_t values, size_t capacity)
      : values_(values),
        frameWords_(Frame::wordsFor(values)),
        capacity_(capacity),
        words_(static_cast<uint64_t*>(std::calloc((capacity + 1) * frameWords_, sizeof(uint64_t))), std::free) {
    if (!words_) throw std::bad_alloc();
  }

  [[nodiscard]] size_t frameWords() const { return frameWords_; }

  // Writer only. `fill` gets a frame without values, in its place in the ring. False if the ring was full: the frame is
  // then filled all the same, and dropped.
  template <typename Fill>
  bool push(Fill fill) {
    const uint64_t written = written_.load(std::memory_order_relaxed);
    const uint64_t queued = written - read_.load(std::memory_order_acquire);
    if (queued == 0) front_ = written;  // the reader looks at it only while frames are queued
    Frame frame = frameAt(queued == capacity_ ? capacity_ : slotOf(written));
    frame.clear();
    fill(frame);
    if (queued == capacity_) return false;
    written_.store(written + 1, std::memory_order_release);  // pairs with the acquire in size()
    return true;
  }

  // Reader only. Frames ready to pop.
  [[nodiscard]] size_t size() const {
    return written_.load(std::memory_order_acquire) - read_.load(std::memory_order_relaxed);
  }

  // Reader only. Moves as many whole frames as fit into `out`, as by Frame::copyTo, and returns their number.
  size_t pop(std::span<uint64_t> out) {
    const uint64_t read = read_.load(std::memory_order_relaxed);
    const size_t count = std::min(size(), out.size() / frameWords_);
    for (size_t i = 0; i < count; i++) frameAt(slotOf(read + i)).copyTo(out.subspan(i * frameWords_));
    read_.store(read + count, std::memory_order_release);  // pairs with the acquire in push()
    return count;
  }

 private:
  [[nodiscard]] size_t slotOf(uint64_t position) const { return (position - front_) % capacity_; }
  Frame frameAt(size_t slot) { return {{words_.get() + slot * frameWords_, frameWords_}, values_}; }

  const size_t values_;
  const size_t frameWords_;
  const size_t capacity_;
  // Zero, since frames reach other users' processes; a vector would touch all of it. The last slot takes dropped
  // frames.
  const std::unique_ptr<uint64_t, void (*)(void*)> words_;
  uint64_t front_ = 0;  // the position of the frame in the first slot
  std::atomic<uint64_t> written_{0};
  std::atomic<uint64_t> read_{0};
};

}  // namespace lanescope
