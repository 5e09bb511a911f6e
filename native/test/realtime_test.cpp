#include "sampler/realtime.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include "sampler/clock.h"
#include "test/check.h"
#include "test/wait.h"

namespace lanescope::test {

namespace {

bool isRaised() { return (sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_RR; }

// Each opening of it has locks of its own.
struct SlotFile {
  int shared = memfd_create("slots", MFD_CLOEXEC);
  [[nodiscard]] int reopen() const {
    return open(("/proc/self/fd/" + std::to_string(shared)).c_str(), O_RDWR | O_CLOEXEC);
  }
};

// Runs `work` on a new thread, unless the kernel denies the priority.
void withRealtime(const SlotFile& slots, const std::function<void(Realtime&)>& work) {
  std::thread([&] {
    const int file = slots.reopen();
    Realtime realtime(file);
    close(file);
    {
      const Realtime::Turn first(realtime);
    }
    if (!realtime.isRefused()) return work(realtime);
    std::puts("  notice: real-time priority is refused here, so this is skipped");
  }).join();
}

const Test spinning("a turn that spins loses its priority, and a quick one earns it back", [] {
  withRealtime({}, [](Realtime& realtime) {
    {
      const Realtime::Turn turn(realtime);
      check(isRaised());
      const int64_t began = now();
      while (isRaised()) check(now() < began + 20 * kSecond);
      check(now() - began > Realtime::kMaxTurn / 2);
    }
    for (int turns = 0; !isRaised(); turns++) {
      const Realtime::Turn turn(realtime);
      check(turns < 100);
    }
  });
});

const Test rested("a turn that hangs after a long rest loses its priority too, and its watchdog ends with it", [] {
  const SlotFile slots;
  const auto threads = entriesIn("/proc/self/task");
  const auto files = entriesIn("/proc/self/fd");
  withRealtime(slots, [](Realtime& realtime) {
    sleepMilliseconds(3 * Realtime::kMaxTurn / kMillisecond);
    const Realtime::Turn turn(realtime);
    check(isRaised());
    waitFor([] { return !isRaised(); });
  });
  waitFor([&] { return entriesIn("/proc/self/task") <= threads && entriesIn("/proc/self/fd") <= files; });
});

const Test children("a child of a raised thread is an ordinary process", [] {
  withRealtime({}, [](Realtime& realtime) {
    const Realtime::Turn turn(realtime);
    check(isRaised());
    const pid_t child = fork();
    if (child == 0) _exit(isRaised() ? 1 : 0);
    int status = -1;
    check(waitpid(child, &status, 0) == child && status == 0);
  });
});

const Test half("no more than half the processors have a raised turn at once", [] {
  const SlotFile slots;
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof(allowed), &allowed);
  const int most = std::max(CPU_COUNT(&allowed) / 2, 1);
  std::atomic<int> raised = 0;
  std::atomic<bool> wasExceeded = false;
  const auto takeTurns = [&](Realtime& realtime) {
    for (int round = 0; round < 20; round++) {
      const Realtime::Turn turn(realtime);
      if (!isRaised()) continue;
      if (++raised > most) wasExceeded = true;
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      raised--;
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(most + 2);
  for (int count = 0; count < most + 2; count++) threads.emplace_back([&] { withRealtime(slots, takeTurns); });
  threads.clear();
  check(!wasExceeded);
});

const Test leaving("a turn that has left its slot keeps nobody from it", [] {
  const SlotFile slots;
  withRealtime(slots, [&](Realtime& realtime) {
    const auto isTaken = [&] {
      struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET};
      return fcntl(slots.shared, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
    };
    for (bool wasTaken = false; !wasTaken;) {
      Realtime::Turn turn(realtime);
      wasTaken = isTaken();  // unless this thread was held up, and has lost it
      turn.leaveSlot();
      check(!isTaken());
    }
  });
});

const Test off("without a slot file, no turn is raised", [] {
  Realtime realtime(-1);
  const Realtime::Turn turn(realtime);
  check(!isRaised() && !realtime.isRefused());
});

}  // namespace

}  // namespace lanescope::test
