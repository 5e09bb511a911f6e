#pragma once

#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <system_error>

#include "sampler/clock.h"

namespace lanescope {

// Unlike a timed wait, it can be put off without waking those who wait. It rings until it is set again.
class Alarm {
 public:
  static constexpr int64_t kNever = 0;

  Alarm() {
    if (timer_ < 0) throw std::system_error(errno, std::generic_category(), "cannot create a timer");
  }
  ~Alarm() { close(timer_); }
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

  void set(int64_t time) const {
    const itimerspec setting{.it_value = {time / kSecond, time % kSecond}};
    timerfd_settime(timer_, TFD_TIMER_ABSTIME, &setting, nullptr);
  }
  void wait() const {
    pollfd ringing{.fd = timer_, .events = POLLIN};
    poll(&ringing, 1, -1);
  }

 private:
  const int timer_ = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
};

}  // namespace lanescope
