#include "sampler/tick_pool.h"

#include <sys/prctl.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "sampler/alarm.h"
#include "sampler/clock.h"

namespace lanescope {
namespace {

constexpr int64_t kMaxDelay = 5 * kMillisecond;
constexpr int64_t kMaxFirstWait = 100 * kMillisecond;

struct Member {
  Tick tick;
  int64_t deadline;
  bool isTicking = false;
  bool isLeaving = false;
};

class TickPool : public std::enable_shared_from_this<TickPool> {
 public:
  explicit TickPool(int64_t interval) : interval_(interval) {}

  void add(std::shared_ptr<Member> member) {
    const std::lock_guard lock(mutex_);
    std::thread([pool = shared_from_this()] { pool->work(); }).detach();
    threads_++;
    members_.push_back(std::move(member));
  }

  void dismiss(Member& member) {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(member.isLeaving, true)) wakeAll();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  void work() {
    prctl(PR_SET_NAME, "lanescope-tick");
    prctl(PR_SET_TIMERSLACK, 1);  // the default lets the kernel wake us 50 us late
    Lock lock(mutex_);
    while (threads_ <= members_.size()) {
      // With a thread for each member, one that is not in a tick always finds a member that is not.
      const auto next = *std::ranges::min_element(members_, {}, [](const auto& each) { return dueTime(*each); });
      const int64_t due = dueTime(*next);
      const int64_t time = now();
      if (due <= time) {
        run(next, lock);
      } else if (due < leaderWakesAt_ || leaderWakesAt_ <= time) {
        lead(due, lock);
      } else {
        lock.unlock();
        alarm_.wait();
        lock.lock();
      }
    }
    threads_--;
    wakeAll();  // this one may have been the only thread awake
  }

  static int64_t dueTime(const Member& member) {
    if (member.isTicking) return INT64_MAX;
    return member.isLeaving ? 0 : member.deadline;
  }

  void run(const std::shared_ptr<Member>& member, Lock& lock) {
    const bool isLast = member->isLeaving;
    const int64_t missed = isLast ? 0 : (now() - member->deadline) / interval_;
    member->deadline += (missed + 1) * interval_;
    member->isTicking = true;
    lock.unlock();
    member->tick(missed, isLast);
    if (isLast) member->tick = nullptr;
    lock.lock();
    member->isTicking = false;
    if (isLast) std::erase(members_, member);
  }

  // Sleeps until the next deadline, in place of a thread that would have slept for longer, or has overslept.
  void lead(int64_t due, Lock& lock) {
    unseatLeader();
    const uint64_t term = term_;
    leaderWakesAt_ = due;
    alarm_.set(due + std::min(interval_ / 8, kMaxDelay));
    const std::chrono::steady_clock::time_point wakeUp{std::chrono::nanoseconds(due)};
    if (!unseated_.wait_until(lock, wakeUp, [&] { return term_ != term; })) leaderWakesAt_ = INT64_MAX;
  }

  void unseatLeader() {
    term_++;
    leaderWakesAt_ = INT64_MAX;
    unseated_.notify_all();
  }

  void wakeAll() {
    unseatLeader();
    alarm_.set(now());
  }

  const int64_t interval_;
  const Alarm alarm_;
  std::mutex mutex_;  // guards all below, and the members but for their `tick`; never held during a tick
  std::vector<std::shared_ptr<Member>> members_;
  size_t threads_ = 0;
  int64_t leaderWakesAt_ = INT64_MAX;
  uint64_t term_ = 0;
  std::condition_variable unseated_;
};

std::shared_ptr<TickPool> poolFor(int64_t interval) {
  static std::mutex mutex;
  static std::map<int64_t, std::weak_ptr<TickPool>> pools;
  const std::lock_guard lock(mutex);
  auto pool = pools[interval].lock();
  if (!pool) pools[interval] = pool = std::make_shared<TickPool>(interval);
  return pool;
}

}  // namespace

std::function<void()> joinTickPool(int64_t intervalNs, Tick tick) {
  const int64_t grid = std::min(intervalNs, kMaxFirstWait);
  const auto member = std::make_shared<Member>(Member{std::move(tick), (now() / grid + 1) * grid});
  const auto pool = poolFor(intervalNs);
  pool->add(member);
  return [known = std::weak_ptr(pool), member] {
    if (const auto pool = known.lock()) pool->dismiss(*member);
  };
}

}  // namespace lanescope
