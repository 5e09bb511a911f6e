#include "readers/nvml_library.h"

#include <chrono>
#include <cstdlib>
#include <set>
#include <stdexcept>
#include <thread>
#include <utility>

#include "sampler/clock.h"

namespace lanescope::nvml {
namespace {

constexpr int64_t kMaxWaitAtExit = 500 * kMillisecond;

std::atomic<bool> exiting = false;
std::atomic<int> allVisits = 0;

void pause() { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }

// NVML frees its state at exit. Only a thread that is stuck in the driver is left inside it.
void emptyBeforeExit() {
  if (exiting.exchange(true)) return;
  const int64_t deadline = now() + kMaxWaitAtExit;
  while (allVisits > 0 && now() < deadline) pause();
}

void* load(const std::string& path) {
  if (void* loaded = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD)) return loaded;
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  // Exit handlers run last to first, so this one precedes those that the library has just added.
  std::atexit(emptyBeforeExit);
  return library;
}

bool isFirstStart(void* library) {
  static std::mutex mutex;
  static auto* const started = new std::set<void*>;  // never freed, as a thread may come here during exit
  const std::lock_guard lock(mutex);
  return started->insert(library).second;
}

}  // namespace

Library::Library(const std::string& path) : Functions{load(path)} {}

Status Library::open() {
  const Visit visit(*this);
  const Status status = exiting ? kUninitialized : init();
  isOpen_ = status == kSuccess;
  if (isOpen_ && isFirstStart(library)) std::atexit(emptyBeforeExit);  // starting may have added more
  return status;
}

void Library::close() {
  if (!isOpen_.exchange(false)) return;
  while (visits_ > 0) pause();
  const Visit visit(*this);
  if (exiting) return;
  for (const auto& release : releases_) release();
  releases_.clear();
  shutdown();
}

void Library::onClose(std::function<void()> release) {
  const std::lock_guard lock(mutex_);
  releases_.push_back(std::move(release));
}

Visit::Visit(Library& library) : library_(library) {
  allVisits++;
  library_.visits_++;
}

Visit::~Visit() {
  library_.visits_--;
  allVisits--;
}

Visit::operator bool() const { return library_.isOpen_ && !exiting; }

}  // namespace lanescope::nvml
