#include "sampler/ring.h"

#include <deque>
#include <random>
#include <thread>

#include "test/check.h"

namespace lanescope::test {
namespace {

// Long stretches are missing, which change from frame to frame.
bool hasValue(uint64_t number, size_t slot) { return (slot / 90 + number) % 3 != 0 && (slot + number) % 7 != 0; }

bool pushNumbered(Ring& ring, uint64_t number, size_t values) {
  return ring.push([&](Frame& frame) {
    frame.setHeader(Frame::kSequence, static_cast<int64_t>(number));
    for (size_t slot = 0; slot < values; slot++) {
      if (hasValue(number, slot)) frame.set(slot, number * 1000 + slot);
    }
  });
}

bool isValid(std::span<const uint64_t> words, size_t values, size_t slot) {
  return (words[Frame::kHeaderWords + values + slot / 64] >> (slot % 64) & 1U) != 0;
}

bool isNumbered(std::span<const uint64_t> words, uint64_t number, size_t values) {
  for (size_t slot = 0; slot < values; slot++) {
    if (isValid(words, values, slot) != hasValue(number, slot)) return false;
    if (hasValue(number, slot) && words[Frame::kHeaderWords + slot] != number * 1000 + slot) return false;
  }
  return words[Frame::kSequence] == number;
}

const Test matchesAQueue("the ring behaves as a bounded queue, for random sizes and operations", [] {
  std::mt19937 random(2026);
  for (int round = 0; round < 300; round++) {
    const size_t values = random() % 300;
    const size_t capacity = 1 + random() % 9;
    Ring ring(values, capacity);
    const size_t words = ring.frameWords();
    std::deque<uint64_t> model;
    for (uint64_t step = 0; step < 200; step++) {
      if (random() % 3 != 0) {
        const bool hasRoom = model.size() < capacity;
        check(pushNumbered(ring, step, values) == hasRoom);
        if (hasRoom) model.push_back(step);
        continue;
      }
      std::vector<uint64_t> out(random() % (words * (capacity + 2)), UINT64_MAX);
      const size_t count = ring.pop(out);
      check(count == std::min(model.size(), out.size() / words));
      for (size_t i = 0; i < count; i++, model.pop_front()) {
        check(isNumbered(std::span(out).subspan(i * words, words), model.front(), values));
      }
      check(ring.size() == model.size());
    }
  }
});

const Test acrossThreads("frames cross threads whole, in order and once", [] {
  constexpr uint64_t kFrames = 50'000;
  constexpr size_t kValues = 5;
  Ring ring(kValues, 256);
  const std::jthread writer([&] {
    for (uint64_t number = 0; number < kFrames; number++) {
      while (!pushNumbered(ring, number, kValues)) std::this_thread::yield();
    }
  });
  std::vector<uint64_t> out(ring.frameWords());
  uint64_t wrong = 0;
  for (uint64_t number = 0; number < kFrames; number++) {
    while (ring.pop(out) == 0) std::this_thread::yield();
    wrong += isNumbered(out, number, kValues) ? 0 : 1;
  }
  check(wrong == 0);
});

const Test setsSeveral("values that are set together are there, wherever they lie", [] {
  constexpr size_t kValues = 130;
  for (size_t first = 0; first + 4 <= kValues; first++) {
    std::vector<uint64_t> words(Frame::wordsFor(kValues));
    Frame(words, kValues).setEach(first, std::array{1U, 2U, 3U, 4U});
    for (size_t slot = 0; slot < kValues; slot++) {
      const bool isSet = slot >= first && slot < first + 4;
      check(isValid(words, kValues, slot) == isSet);
      check(words[Frame::kHeaderWords + slot] == (isSet ? slot - first + 1 : 0));
    }
  }
});

}  // namespace
}  // namespace lanescope::test
