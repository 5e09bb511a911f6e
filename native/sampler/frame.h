#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace lanescope {

// One tick's readings, as 64-bit words: a header, the raw values, then one validity bit per value.
// src/native/frames.ts reads the same layout.
class Frame {
 public:
  enum Header : uint8_t {
    kStart,     // the previous tick's end, whether or not that tick's frame was kept
    kEnd,       // when the values were read
    kReadTime,  // nanoseconds that the read took
    kSequence,  // counts ticks that ran, so a jump is the number of frames dropped
    kMissed,    // running total of deadlines that passed without a tick
    kHeaderWords,
  };

  static constexpr size_t wordsFor(size_t values) { return kHeaderWords + values + (values + 63) / 64; }

  Frame(std::span<uint64_t> words, size_t values) : words_(words), values_(values) {}

  void setHeader(Header field, int64_t value) { words_[field] = static_cast<uint64_t>(value); }
  [[nodiscard]] int64_t header(Header field) const { return static_cast<int64_t>(words_[field]); }

  // A value that is not set during a tick is reported as missing.
  void set(size_t slot, uint64_t value) {
    words_[kHeaderWords + slot] = value;
    validity()[slot / 64] |= uint64_t{1} << (slot % 64);
  }
  void setDouble(size_t slot, double value) { set(slot, std::bit_cast<uint64_t>(value)); }
  void clear() { std::ranges::fill(validity(), 0); }

 private:
  std::span<uint64_t> validity() { return words_.subspan(kHeaderWords + values_); }

  std::span<uint64_t> words_;
  size_t values_;
};

}  // namespace lanescope
