#include "sampler/tick_pool.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <memory>
#include <thread>

#include "sampler/clock.h"
#include "test/check.h"
#include "test/wait.h"

namespace lanescope::test {
namespace {

// Its ticks may outlive a test that fails, so they share what they touch.
struct Ticks {
  std::atomic<int> count = 0, lasts = 0, overlaps = 0;
  std::atomic<int64_t> missed = 0, firstTime = 0;
  std::atomic<std::thread::id> thread;
  std::atomic<bool> isUnderWay = false;
};

struct Member {
  explicit Member(
      int64_t interval, std::function<void()> during = [] {})
      : leave(joinTickPool(interval, [ticks = ticks, during = std::move(during)](int64_t missed, bool isLast) {
          if (ticks->isUnderWay.exchange(true)) ticks->overlaps++;
          if (ticks->count == 0) ticks->firstTime = now();
          ticks->thread = std::this_thread::get_id();
          ticks->missed += missed;
          ticks->count++;
          during();
          ticks->lasts += isLast ? 1 : 0;
          ticks->isUnderWay = false;
        })) {}
  ~Member() { leave(); }
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;

  void waitForMore(int more) const {
    waitFor([&, wanted = ticks->count + more] { return ticks->count >= wanted; });
  }

  const std::shared_ptr<Ticks> ticks = std::make_shared<Ticks>();
  const std::function<void()> leave;
};

const Test together("one thread takes the quick ticks of many members", [] {
  constexpr int64_t kInterval = 20 * kMillisecond;
  const std::array<Member, 4> members{Member(kInterval), Member(kInterval), Member(kInterval), Member(kInterval)};
  for (const Member& each : members) each.waitForMore(1);
  waitFor([&] {
    return std::ranges::all_of(members, [&](auto& each) { return each.ticks->thread == members[0].ticks->thread; });
  });
});

const Test deadlines("no tick comes before its deadline, and those that are overrun are counted", [] {
  const int64_t began = now();
  const Member slow(kMillisecond, [] { sleepMilliseconds(5); });
  const Member other(kMillisecond);
  slow.waitForMore(10);
  for (const Ticks* ticks : {slow.ticks.get(), other.ticks.get()}) {
    const int64_t deadlinesPassed = ticks->count + ticks->missed;
    check(deadlinesPassed <= (now() - began) / kMillisecond + 1 && ticks->overlaps == 0);
  }
  check(slow.ticks->missed >= 30);
});

const Test hanging("the others go on, and can leave, while all but one hang; and those go on afterwards", [] {
  std::promise<void> release;
  const auto hang = [released = release.get_future().share()] { released.wait(); };
  const Member first(kMillisecond, hang);
  const Member sound(kMillisecond);
  const Member last(kMillisecond, hang);
  waitFor([&] { return first.ticks->count == 1 && last.ticks->count == 1; });
  sound.waitForMore(20);
  sound.leave();
  last.leave();
  waitFor([&] { return sound.ticks->lasts == 1; });
  check(first.ticks->count == 1 && last.ticks->count == 1);
  release.set_value();
  first.waitForMore(5);
  waitFor([&] { return last.ticks->lasts == 1; });
  check(last.ticks->count == 2 && first.ticks->missed >= 15);
});

const Test leaving("leaving gives one last tick at once, and frees the thread, the alarm and the callback", [] {
  const auto threads = entriesIn("/proc/self/task");
  const auto files = entriesIn("/proc/self/fd");
  constexpr int64_t kGrid = 100 * kMillisecond;
  const int64_t began = now();
  const std::array<Member, 2> members{Member(3600 * kSecond), Member(3600 * kSecond)};
  for (const Member& each : members) {
    waitFor([&] { return each.ticks->count == 1; });
    each.leave();
    each.leave();
    waitFor([&] { return each.ticks.use_count() == 1; });
    check(each.ticks->firstTime >= (began / kGrid + 1) * kGrid && each.ticks->count == 2 && each.ticks->lasts == 1);
  }
  waitFor([&] { return entriesIn("/proc/self/task") <= threads && entriesIn("/proc/self/fd") <= files; });
});

}  // namespace
}  // namespace lanescope::test
