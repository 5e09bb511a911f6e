#include "readers/nvml_lists.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "sampler/clock.h"

namespace lanescope::nvml {
namespace {

constexpr uint32_t kFirstCapacity = 256;
constexpr uint32_t kMaxEntries = 1 << 16;
constexpr uint32_t kEventWaitMs = 250;  // also the longest that it delays closing or exit
constexpr uint32_t kWholeGpu = UINT32_MAX;
constexpr int64_t kMinSampleGap = 110 * kMillisecond;  // the driver refreshes what GPM samples every 100 ms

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

template <typename Entry, typename Declared = Entry>
Rows listProcesses(const Function<Device, uint32_t*, Declared*>& list, Device device) {
  std::vector<Entry> entries;
  Rows rows{fetchList(
      entries, [&](uint32_t* count, Entry* room) { return list(device, count, reinterpret_cast<Declared*>(room)); })};
  for (const Entry& entry : entries) {
    rows.numbers.push_back(entry.pid);
    rows.numbers.push_back(entry.memory == UINT64_MAX ? NAN : static_cast<double>(entry.memory));
  }
  return rows;
}

bool lacksVersion(Status status) {
  return status == kFunctionNotFound || status == kVersionMismatch || status == kDeprecated || status == kNotSupported;
}

bool hasWideProcesses(const Library& library) {
  std::array<char, kTextSize + 1> text{};
  library.driverVersion(text.data(), kTextSize);
  const std::string_view version(text.data());
  if (!version.starts_with("535.")) return false;
  const long minor = std::strtol(&text[4], nullptr, 10);
  return minor >= 43 && minor <= 86;
}

}  // namespace

Rows GpuLists::processes(bool graphics) const {
  const Visit visit(*library);
  if (!visit) return {};
  // _v2 comes first, as its entries have one size in all drivers.
  Rows rows = listProcesses<Process>(graphics ? library->graphicsProcessesV2 : library->computeProcessesV2, device);
  if (!lacksVersion(rows.status)) return rows;
  const auto& v3 = graphics ? library->graphicsProcessesV3 : library->computeProcessesV3;
  rows = hasWideProcesses(*library) ? listProcesses<WideProcess>(v3, device) : listProcesses<Process>(v3, device);
  if (!lacksVersion(rows.status)) return rows;
  return listProcesses<ProcessV1>(graphics ? library->graphicsProcessesV1 : library->computeProcessesV1, device);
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

Rows GpuLists::activity(bool ofInstances, const std::vector<uint32_t>& metrics) {
  const Visit visit(*library);
  if (!visit) return {};
  GpmSupport support{};
  Rows rows{library->gpmSupport(device, &support)};
  if (rows.status == kSuccess && support.isSupported == 0) return {kNotSupported};
  std::set<uint32_t> ids;
  if (!ofInstances) ids.insert(kWholeGpu);
  if (ofInstances && rows.status == kSuccess) rows.status = listInstances(ids);
  for (const uint32_t id : ids) {
    if (rows.status == kSuccess) rows.status = measure(id, metrics, rows.numbers);
  }
  for (auto& [id, samples] : samples_) {
    if (rows.status != kSuccess || !ids.contains(id)) samples.takenAt = 0;
  }
  return rows.status == kSuccess ? rows : Rows{rows.status};
}

Status GpuLists::listInstances(std::set<uint32_t>& ids) const {
  uint32_t slots = 0;
  const Status status = library->migSlots(device, &slots);
  for (uint32_t slot = 0; status == kSuccess && slot < slots; slot++) {
    Device part = nullptr;
    uint32_t id = 0;
    if (library->migDeviceAt(device, slot, &part) == kSuccess && library->gpuInstanceId(part, &id) == kSuccess) {
      ids.insert(id);
    }
  }
  return status;
}

Status GpuLists::measure(uint32_t id, const std::vector<uint32_t>& metrics, std::vector<double>& row) {
  row.push_back(id);
  row.insert(row.end(), metrics.size(), NAN);
  auto& [earlier, later, takenAt] = samples_[id];
  const bool hasEarlier = takenAt != 0;
  if (hasEarlier && now() - takenAt < kMinSampleGap) return kSuccess;

  std::swap(earlier, later);
  if (later == nullptr) {
    if (const Status status = library->allocateSample(&later); status != kSuccess) return status;
    library->onClose([free = library->freeSample, sample = later] { free(sample); });
  }
  const Status status =
      id == kWholeGpu ? library->sampleGpu(device, later) : library->sampleInstance(device, id, later);
  takenAt = now();
  if (status != kSuccess || !hasEarlier) return status;

  const auto count = static_cast<uint32_t>(metrics.size());
  const auto request = std::make_unique<GpmRequest>(GpmRequest{.count = count, .earlier = earlier, .later = later});
  for (size_t i = 0; i < count; i++) request->metrics.at(i) = {.id = metrics[i], .status = kUninitialized};
  if (const Status result = library->gpmMetrics(request.get()); result != kSuccess) return result;
  for (size_t i = 0; i < count; i++) {
    const GpmMetric& metric = request->metrics[i];
    double& value = row[row.size() - count + i];
    if (metric.status == kNotSupported) value = -1;
    if (metric.status == kSuccess && metric.value >= 0) value = metric.value;
  }
  return kSuccess;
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
    if (status == kSuccess && event.type == kXidEvent)
      return {status, {static_cast<double>(event.code), idOf(event.device)}};
    if (status != kSuccess && status != kTimeout) return {status};
  }
  return {};
}

}  // namespace lanescope::nvml
