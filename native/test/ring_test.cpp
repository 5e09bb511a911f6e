#include "sampler/ring.h"

#include <deque>
#include <numeric>
#include <random>
#include <thread>

#include "test/check.h"

namespace lanescope::test {
namespace {

std::vector<uint64_t> frameNumbered(uint64_t number, size_t words) {
  std::vector<uint64_t> frame(words);
  std::iota(frame.begin(), frame.end(), number * 1000);
  return frame;
}

const Test matchesAQueue("the ring behaves as a bounded queue, for random sizes and operations", [] {
  std::mt19937 random(2026);
  for (int round = 0; round < 300; round++) {
    const size_t words = 1 + random() % 7;
    const size_t capacity = 1 + random() % 9;
    Ring ring(words, capacity);
    std::deque<uint64_t> model;
    for (uint64_t step = 0; step < 200; step++) {
      if (random() % 3 != 0) {
        const bool hasRoom = model.size() < capacity;
        check(ring.push(frameNumbered(step, words)) == hasRoom);
        if (hasRoom) model.push_back(step);
        continue;
      }
      std::vector<uint64_t> out(random() % (words * (capacity + 2)));
      const size_t count = ring.pop(out);
      check(count == std::min(model.size(), out.size() / words));
      for (size_t i = 0; i < count; i++, model.pop_front()) {
        check(std::ranges::equal(std::span(out).subspan(i * words, words), frameNumbered(model.front(), words)));
      }
      check(ring.size() == model.size());
    }
  }
});

const Test acrossThreads("frames cross threads whole, in order and once", [] {
  constexpr uint64_t kFrames = 50'000;
  constexpr size_t kWords = 5;
  Ring ring(kWords, 256);
  const std::jthread writer([&] {
    for (uint64_t number = 0; number < kFrames; number++) {
      while (!ring.push(frameNumbered(number, kWords))) std::this_thread::yield();
    }
  });
  std::vector<uint64_t> out(kWords);
  uint64_t wrong = 0;
  for (uint64_t number = 0; number < kFrames; number++) {
    while (ring.pop(out) == 0) std::this_thread::yield();
    wrong += out == frameNumbered(number, kWords) ? 0 : 1;
  }
  check(wrong == 0);
});

}  // namespace
}  // namespace lanescope::test
