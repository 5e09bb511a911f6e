#include "sampler/sampler.h"

#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "sampler/clock.h"
#include "sampler/tick_pool.h"

namespace lanescope {

class Sampler::Worker {
 public:
  Worker(std::shared_ptr<Reader> reader, int64_t intervalNs, size_t capacity)
      : ring(reader->valueCount(), capacity), interval(intervalNs), reader_(std::move(reader)) {}

  void run() {
    prctl(PR_SET_NAME, "lanescope-tick");
    prctl(PR_SET_TIMERSLACK, 1);  // the default lets the kernel wake us 50 us late
    int64_t deadline = now();
    tick();
    for (bool last = false; !last;) {
      last = !sleepUntilNext(deadline);
      tick();
    }
    finish();
  }

  void tickInPool(int64_t missed, bool isLast) {
    missed_ += missed;
    tick();
    if (isLast) finish();
  }

  Ring ring;

  // Call it after changing one of the two members below.
  void interrupt() {
    interruptions_++;
    syscall(SYS_futex, &interruptions_, FUTEX_WAKE_PRIVATE, 1);
  }

  std::atomic<int64_t> interval;
  std::atomic<bool> stopping = false;

  std::mutex mutex;  // guards `stopped`
  bool stopped = false;
  std::condition_variable changed;

 private:
  void finish() {
    reader_.reset();  // closes its files now, not when JavaScript collects the sampler
    const std::lock_guard lock(mutex);
    stopped = true;
    changed.notify_all();
  }

  // Moves `deadline` to the tick that is now due. False if asked to stop instead.
  bool sleepUntilNext(int64_t& deadline) {
    for (bool retimed = false; !stopping; retimed = true) {
      const int64_t step = interval;
      const int64_t from = deadline + wander(step);
      if (!sleepUntil(from + step, step)) continue;
      const int64_t steps = (now() - from) / step;
      deadline = from + steps * step;
      if (!retimed) missed_ += steps - 1;
      return true;
    }
    return false;
  }

  // False if it is stopped or given another interval first. A condition variable would cost a second system call.
  bool sleepUntil(int64_t time, int64_t step) {
    const timespec due{time / kSecond, time % kSecond};
    for (;;) {
      const uint32_t seen = interruptions_;
      if (stopping || interval != step) return false;
      if (now() >= time) return true;
      syscall(SYS_futex, &interruptions_, FUTEX_WAIT_BITSET_PRIVATE, seen, &due, nullptr, FUTEX_BITSET_MATCH_ANY);
    }
  }

  // The steps add up: jitter about a fixed grid would keep most of the bias. Large ones lose the phase sooner, and
  // their limit leaves a 100 ms tick short of the time in which a switch's counters wrap.
  int64_t wander(int64_t step) {
    if (reader_->blindTime() * 100 < step) return 0;
    const int64_t most = std::min(step / 5, 10 * kMillisecond);
    const int64_t size = std::uniform_int_distribution<int64_t>(most / 2, most)(random_);
    return std::bernoulli_distribution()(random_) ? size : -size;
  }

  // A refused frame shows as a jump in the sequence.
  void tick() { ring.push(std::bind_front(&Worker::fill, this)); }

  void fill(Frame& frame) {
    frame.setHeader(Frame::kEnd, 0);
    const int64_t began = now();
    try {
      reader_->read(frame);
    } catch (const std::exception&) {  // vendor libraries throw through their C interface
      frame.clear();
    }
    const int64_t readTime = now() - began;
    if (frame.header(Frame::kEnd) == 0) frame.setHeader(Frame::kEnd, began + readTime / 2);
    const int64_t end = frame.header(Frame::kEnd);
    frame.setHeader(Frame::kStart, sequence_ == 0 ? end : previousEnd_);
    frame.setHeader(Frame::kReadTime, readTime);
    frame.setHeader(Frame::kSequence, sequence_++);
    frame.setHeader(Frame::kMissed, missed_);
    previousEnd_ = end;
  }

  std::shared_ptr<Reader> reader_;
  std::atomic<uint32_t> interruptions_ = 0;
  std::minstd_rand random_{std::random_device()()};
  int64_t sequence_ = 0;
  int64_t missed_ = 0;
  int64_t previousEnd_ = 0;
};

Sampler::Sampler(std::shared_ptr<Reader> reader, int64_t intervalNs, size_t capacity) {
  const bool sharesThreads = reader->sharesThreads();
  worker_ = std::make_shared<Worker>(std::move(reader), intervalNs, capacity);
  if (sharesThreads) {
    leavePool_ = joinTickPool(intervalNs, std::bind_front(&Worker::tickInPool, worker_));
  } else {
    std::thread([worker = worker_] { worker->run(); }).detach();
  }
}

Sampler::~Sampler() { stop(); }

size_t Sampler::frameWords() const { return worker_->ring.frameWords(); }

Ring& Sampler::ring() { return worker_->ring; }

void Sampler::setInterval(int64_t intervalNs) {
  worker_->interval = intervalNs;
  worker_->interrupt();
}

void Sampler::stop() {
  if (leavePool_) leavePool_();
  worker_->stopping = true;
  worker_->interrupt();
}

bool Sampler::waitUntilStopped(int64_t timeoutNs) {
  std::unique_lock lock(worker_->mutex);
  return worker_->changed.wait_for(lock, std::chrono::nanoseconds(timeoutNs), [&] { return worker_->stopped; });
}

}  // namespace lanescope
