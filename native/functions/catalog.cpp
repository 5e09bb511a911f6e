#include "functions/catalog.h"

#include "functions/names.h"

namespace lanescope {

// A template's name can run to megabytes, which an export may repeat for every call.
constexpr size_t kMaxNameLength = 4000;

Function Catalog::resolve(uintptr_t address, uint64_t unloads) {
  // Before our lock: a thread that holds the loader's may be waiting for ours.
  const Placement placement = placementOf(address);
  const std::lock_guard lock(mutex_);
  if (unloads > unloads_) {
    unloads_ = unloads;
    std::erase_if(functions_, [](const auto& entry) { return entry.second.library != 0; });
    std::erase_if(modules_, [](const auto& entry) { return entry.first != 0; });
  }
  const auto known = functions_.find(address);
  return known != functions_.end() ? known->second : functions_[address] = describe(address, placement);
}

Function Catalog::describe(uintptr_t address, const Placement& placement) {
  const uintptr_t library = placement.isProgram ? 0 : placement.start;
  if (placement.start == 0) return {};
  const Module& module = modules_.try_emplace(library, placement).first->second;
  const Symbol symbol = module.symbolAt(address);
  const std::string name = symbol.name.empty() ? module.describe(address) : readableName(symbol.name);
  if (!filter_.shows(symbol.name, name)) return {.library = library, .size = symbol.size};
  const auto [entry, added] = names_.try_emplace(name);
  if (added) entry->second = nvtxDomainRegisterStringA(domain_, name.substr(0, kMaxNameLength).c_str());
  return {entry->second, colorOf(name), library, symbol.size};
}

}  // namespace lanescope
