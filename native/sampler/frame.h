#pragma once

#include <algorithm>
#include <array>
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
  template <typename Value, size_t kCount>
  void setEach(size_t first, const std::array<Value, kCount>& values) {
    constexpr uint64_t kBits = (uint64_t{1} << kCount) - 1;
    std::ranges::copy(values, &words_[kHeaderWords + first]);
    validity()[first / 64] |= kBits << (first % 64);
    if (first % 64 + kCount > 64) validity()[first / 64 + 1] |= kBits >> (64 - first % 64);
  }
  void setDouble(size_t slot, double value) { set(slot, std::bit_cast<uint64_t>(value)); }
  void clear() { std::ranges::fill(validity(), 0); }

  // Where 64 values in a row are missing, it leaves what `out` holds, and so spares the memory on both sides.
  void copyTo(std::span<uint64_t> out) const {
    const auto copy = [&](size_t first, size_t count) { std::ranges::copy(words_.subspan(first, count), &out[first]); };
    copy(0, kHeaderWords);
    copy(kHeaderWords + values_, validity().size());
    for (size_t slot = 0; slot < values_; slot += 64) {
      if (validity()[slot / 64] != 0) copy(kHeaderWords + slot, std::min<size_t>(values_ - slot, 64));
    }
  }

 private:
  [[nodiscard]] std::span<uint64_t> validity() const { return words_.subspan(kHeaderWords + values_); }

  std::span<uint64_t> words_;
  size_t values_;
};

}  // namespace lanescope
