#pragma once

#include <nvtx3/nvToolsExt.h>

#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>

#include "functions/filter.h"
#include "functions/module.h"

namespace lanescope {

struct Function {
  nvtxStringHandle_t name = nullptr;  // null if it is filtered out
  uint32_t color = 0;
  uintptr_t library = 0;  // where its shared library starts, or 0 in the program itself
  uint64_t size = 0;      // of its code, or 0 if that is unknown
};

// Resolves each function of the process once, and a library's again after any library was unloaded.
class Catalog {
 public:
  Catalog(nvtxDomainHandle_t domain, const Filter& filter) : domain_(domain), filter_(filter) {}

  // `unloads` is unloadCount() at some time since the function was called.
  Function resolve(uintptr_t address, uint64_t unloads);

  // Held across fork, so that the child gets a whole catalog.
  std::mutex& mutex() { return mutex_; }

 private:
  Function describe(uintptr_t address, const Placement& placement);

  nvtxDomainHandle_t domain_;
  const Filter& filter_;
  std::mutex mutex_;
  uint64_t unloads_ = 0;
  std::unordered_map<uintptr_t, Function> functions_;
  std::unordered_map<uintptr_t, Module> modules_;
  std::unordered_map<std::string, nvtxStringHandle_t> names_;
};

}  // namespace lanescope
