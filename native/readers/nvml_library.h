#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "readers/nvml_abi.h"

namespace lanescope::nvml {

// One nvmlInit and its nvmlShutdown. The code is never unloaded. Any call may hang, so none is for the main thread.
class Library : public Functions {
 public:
  // Throws std::runtime_error with the loader's message.
  explicit Library(const std::string& path);

  Status open();
  // Waits for visits to end, however long that takes, then lets go of the driver. Idempotent.
  void close();
  // For what must be freed before that.
  void onClose(std::function<void()> release);

 private:
  friend class Visit;
  std::atomic<bool> isOpen_ = false;
  std::atomic<int> visits_ = 0;
  std::mutex mutex_;
  std::vector<std::function<void()>> releases_;
};

// Must be held, and be true, for every call: closing the library and the process's exit both wait for it.
class Visit {
 public:
  explicit Visit(Library& library);
  ~Visit();
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;

  explicit operator bool() const;

 private:
  Library& library_;
};

struct Gpu {
  std::shared_ptr<Library> library;
  Device device = nullptr;
};

}  // namespace lanescope::nvml
