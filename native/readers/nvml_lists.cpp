#include "readers/nvml_lists.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>

namespace lanescope::nvml {
namespace {

constexpr uint32_t kFirstCapacity = 256;
constexpr uint32_t kMaxEntries = 1 << 16;
constexpr uint32_t kEventWaitMs = 250;  // also the longest that it delays closing or exit

// Calls `fill(count, entries)` with more room until the list fits: it can grow between calls.
template <typename Entry, typename Fill>
Status fetchList(std::vector<Entry>& entries, const Fill& fill) {
  for (uint32_t capacity = kFirstCapacity;;) {
    entries.assign(size_t{capacity} * 2, {});  // a driver with larger entries than ours must not overrun it
    uint32_t count = capacity;
    const Status status = fill(&count, entries.data());
    if (status != kInsufficientSize || capacity >= kMaxEntries) {
      entries.resize(status == kSuccess ? std::min(count, capacity) : 0);
      return status;
    }
    capacity = std::min(std::max(count, capacity), kMaxEntries / 2) * 2;
  }
}

template <typename Entry>
Rows listProcesses(const Function<Device, uint32_t*, Entry*>& list, Device device) {
  std::vector<Entry> entries;
  Rows rows{fetchList(entries, [&](uint32_t* count, Entry* room) { return list(device, count, room); })};
  for (const Entry& entry : entries) {
    rows.numbers.push_back(entry.pid);
    rows.numbers.push_back(entry.memory == UINT64_MAX ? NAN : static_cast<double>(entry.memory));
  }
  return rows;
}

}  // namespace

Rows GpuLists::processes(bool graphics) const {
  const Visit visit(*library);
  if (!visit) return {};
  const auto& list = graphics ? library->graphicsProcesses : library->computeProcesses;
  return list ? listProcesses(list, device)
              : listProcesses(graphics ? library->graphicsProcessesV1 : library->computeProcessesV1, device);
}

Rows GpuLists::processActivity() {
  const Visit visit(*library);
  if (!visit) return {};
  if (activitySeen_ == 0) {  // from 0, the driver would give all that it remembers
    const auto secondAgo = std::chrono::system_clock::now().time_since_epoch() - std::chrono::seconds(1);
    activitySeen_ = std::chrono::duration_cast<std::chrono::microseconds>(secondAgo).count();
  }
  std::vector<ProcessActivity> entries;
  const Status status = fetchList(entries, [&](uint32_t* count, ProcessActivity* room) {
    return library->processActivity(device, room, count, activitySeen_);
  });
  Rows rows{status == kNotFound ? kSuccess : status};
  for (const ProcessActivity& entry : entries) {
    activitySeen_ = std::max(activitySeen_, entry.timestamp);
    for (const uint32_t number : {entry.pid, entry.sm, entry.memory}) rows.numbers.push_back(number);
  }
  return rows;
}

Rows GpuLists::instanceActivity() {
  const Visit visit(*library);
  if (!visit) return {};
  std::map<uint32_t, double> activity;
  const auto before = std::exchange(lastActivity_, {});
  uint32_t slots = 0;
  if (const Status status = library->migSlots(device, &slots); status != kSuccess) return {status};
  for (uint32_t slot = 0; slot < slots; slot++) {
    Device part = nullptr;
    uint32_t id = 0;
    if (library->migDeviceAt(device, slot, &part) != kSuccess || library->gpuInstanceId(part, &id) != kSuccess)
      continue;
    if (activity.contains(id)) continue;  // its other compute instances

    auto& [earlier, later] = samples_[id];
    std::swap(earlier, later);
    if (later == nullptr) {
      if (const Status status = library->allocateSample(&later); status != kSuccess) return {status};
      library->onClose([free = library->freeSample, sample = later] { free(sample); });
    }
    if (const Status status = library->sampleInstance(device, id, later); status != kSuccess) return {status};
    const auto request = std::make_unique<GpmRequest>(GpmRequest{.count = 1, .earlier = earlier, .later = later});
    GpmMetric& metric = request->metrics[0] = {.id = kGraphicsActivityMetric, .status = kNotSupported};
    const bool isKnown = before.contains(id) && library->gpmMetrics(request.get()) == kSuccess;
    activity[id] = isKnown && metric.status == kSuccess ? metric.value : NAN;
  }
  Rows rows{kSuccess};
  for (const auto& [id, percent] : activity)
    rows.numbers.insert(rows.numbers.end(), {static_cast<double>(id), percent});
  lastActivity_ = std::move(activity);
  return rows;
}

Rows GpuLists::nextXid() {
  const Visit visit(*library);
  if (visit && events_ == nullptr) {
    if (const Status status = library->createEvents(&events_); status != kSuccess) return {status};
    library->onClose([free = library->freeEvents, events = events_] { free(events); });
  }
  if (visit && !isListening_) {
    if (const Status status = library->registerEvents(device, kXidEvent, events_); status != kSuccess) return {status};
    isListening_ = true;
  }
  while (visit) {
    Event event{};
    const Status status = library->waitForEvent(events_, &event, kEventWaitMs);
    if (status == kSuccess && event.type == kXidEvent) return {status, {static_cast<double>(event.code)}};
    if (status != kSuccess && status != kTimeout) return {status};
  }
  return {};
}

}  // namespace lanescope::nvml
