#include "sampler/sampler.h"

#include <atomic>
#include <future>
#include <thread>

#include "sampler/clock.h"
#include "test/check.h"
#include "test/wait.h"

namespace lanescope::test {
namespace {

constexpr int64_t kHour = 3600 * kSecond;
using Words = std::vector<uint64_t>;

// Its one value is the number of the tick.
struct ScriptedReader final : Reader {
  explicit ScriptedReader(std::function<void(int)> during = [](int) {}) : during(std::move(during)) {}
  [[nodiscard]] size_t valueCount() const override { return 1; }
  void read(Frame& frame) override {
    frame.set(0, ticks);
    during(ticks++);
  }
  [[nodiscard]] int64_t blindTime() const override { return blind; }
  int64_t blind = 0;
  std::function<void(int)> during;
  std::atomic<int> ticks = 0;
};

std::vector<Words> take(Sampler& sampler, size_t count) {
  std::vector<Words> frames(count, Words(sampler.frameWords()));
  for (Words& frame : frames) waitFor([&] { return sampler.ring().pop(frame) == 1; });
  return frames;
}

const Test tiles("windows follow each other without a hole, and no tick comes before its deadline", [] {
  const int64_t began = now();
  Sampler sampler(std::make_shared<ScriptedReader>(), kMillisecond, 4096);
  const auto frames = take(sampler, 100);
  check(frames[0][Frame::kStart] == frames[0][Frame::kEnd]);
  for (size_t i = 1; i < frames.size(); i++) {
    check(frames[i][Frame::kStart] == frames[i - 1][Frame::kEnd] && frames[i][Frame::kSequence] == i);
    check(frames[i][Frame::kEnd] >= began + (i + frames[i][Frame::kMissed]) * kMillisecond);
  }
});

// A fixed grid allows no tick before its deadline, so one that comes well before shows that the steps add up.
const Test wandering("deadlines leave the grid where the reader is blind for a while", [] {
  for (int attempt = 0;; attempt++) {
    check(attempt < 30);
    const auto reader = std::make_shared<ScriptedReader>();
    reader->blind = kMillisecond / 10;
    const int64_t began = now();
    Sampler sampler(reader, kMillisecond, 4096);
    const Words last = take(sampler, 300).back();
    const int64_t early = began + static_cast<int64_t>(299 + last[Frame::kMissed]) * kMillisecond -
                          static_cast<int64_t>(last[Frame::kEnd]);
    check(early < 30 * kMillisecond);
    if (early > kMillisecond) return;
  }
});

const Test missed("deadlines that a slow read overran are counted, not made up for", [] {
  const auto slowOnce = [](int tick) { sleepMilliseconds(tick == 2 ? 50 : 0); };
  Sampler sampler(std::make_shared<ScriptedReader>(slowOnce), kMillisecond, 4096);
  const auto frames = take(sampler, 4);
  check(frames[3][Frame::kMissed] - frames[2][Frame::kMissed] >= 48);
});

const Test overflow("a full ring keeps its old frames, and the loss shows in the sequence", [] {
  const auto reader = std::make_shared<ScriptedReader>();
  Sampler sampler(reader, kMillisecond, 4);
  waitFor([&] { return reader->ticks > 20; });
  const auto frames = take(sampler, 5);
  check(frames[3][Frame::kSequence] == 3 && frames[4][Frame::kSequence] >= 20);
  check(frames[4][Frame::kStart] > frames[3][Frame::kEnd]);
});

const Test throwing("a read that throws gives a frame without values, and sampling goes on", [] {
  const auto throwOnce = [](int tick) {
    if (tick == 1) throw std::runtime_error("from the vendor's library");
  };
  Sampler sampler(std::make_shared<ScriptedReader>(throwOnce), kMillisecond, 4096);
  const auto frames = take(sampler, 3);
  check(frames[0].back() == 1 && frames[1].back() == 0 && frames[2].back() == 1);
});

const Test lastTick("stopping takes one last tick without waiting for its deadline", [] {
  Sampler sampler(std::make_shared<ScriptedReader>(), kHour, 8);
  sampler.stop();
  check(sampler.waitUntilStopped(kPatience) && sampler.ring().size() == 2);
});

const Test retiming("a shorter interval takes effect during a long sleep, and misses nothing by it", [] {
  Sampler sampler(std::make_shared<ScriptedReader>(), kHour, 4096);
  take(sampler, 1);
  sleepMilliseconds(200);
  sampler.setInterval(kMillisecond);
  check(take(sampler, 3)[0][Frame::kMissed] == 0);
});

const Test hanging("a sampler can be destroyed while its reader hangs", [] {
  std::promise<void> release;
  auto reader = std::make_shared<ScriptedReader>([released = release.get_future().share()](int) { released.wait(); });
  const std::weak_ptr<ScriptedReader> watched = reader;
  {
    Sampler sampler(std::move(reader), kMillisecond, 8);
    sampler.stop();
    check(!sampler.waitUntilStopped(20 * kMillisecond));
  }
  check(!watched.expired());
  release.set_value();
  waitFor([&] { return watched.expired(); });
});

}  // namespace
}  // namespace lanescope::test
