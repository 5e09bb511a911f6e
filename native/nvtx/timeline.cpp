// Counter rows and marks on the Nsight Systems timeline, stamped with our own monotonic times.
// src/native/timeline.ts declares this addon's interface.

#include <napi.h>
#include <nvtx3/nvToolsExtSemanticsTime.h>

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "binding/detached.h"
#include "nvtx/counters.h"
#include "nvtx/profiler.h"
#include "sampler/clock.h"

namespace {

using namespace lanescope;

constexpr nvtxSemanticsTime_t kMonotonic{
    {sizeof(nvtxSemanticsTime_t), NVTX_SEMANTIC_ID_TIME_V1, NVTX_TIME_SEMANTIC_VERSION, nullptr},
    NVTX_TIMESTAMP_TYPE_CPU_CLOCK_GETTIME_MONOTONIC};

template <typename T>
std::span<T> spanOf(Napi::Value value) {
  auto array = value.As<Napi::TypedArrayOf<T>>();
  return {array.Data(), array.ElementLength()};
}

class Timeline : public Napi::Addon<Timeline> {
 public:
  Timeline(Napi::Env /*env*/, Napi::Object exports) {
    DefineAddon(exports, {InstanceMethod<&Timeline::attach>("attach"), InstanceMethod<&Timeline::addGroup>("addGroup"),
                          InstanceMethod<&Timeline::submit>("submit"), InstanceMethod<&Timeline::mark>("mark"),
                          InstanceMethod<&Timeline::range>("range"), InstanceMethod<&Timeline::note>("note"),
                          InstanceMethod<&Timeline::isProfiled>("isProfiled")});
  }

 private:
  // In a plugin, NVTX starts once the profile has begun, and waits for seconds if the profile is already over.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static)
  Napi::Value attach(const Napi::CallbackInfo& info) {
    return runDetached(
        info.Env(),
        [] {
          nvtxInitialize(nullptr);
          return now();
        },
        [](Napi::Env env, int64_t time) { return Napi::Number::New(env, static_cast<double>(time)); });
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static)
  Napi::Value isProfiled(const Napi::CallbackInfo& info) { return Napi::Boolean::New(info.Env(), profilerAttached()); }

  struct Group {
    nvtxDomainHandle_t domain;
    uint64_t counter;
    size_t rows;
  };

  nvtxDomainHandle_t domainNamed(const std::string& name) {
    const auto [entry, added] = domains_.try_emplace(name);
    if (added) entry->second = nvtxDomainCreateA(name.c_str());
    return entry->second;
  }

  Napi::Value addGroup(const Napi::CallbackInfo& info) {
    nvtxDomainHandle_t domain = domainNamed(info[0].As<Napi::String>());
    const auto list = info[2].As<Napi::Array>();
    std::vector<CounterRow> rows;
    rows.reserve(list.Length());
    for (uint32_t i = 0; i < list.Length(); i++) rows.emplace_back(list.Get(i).As<Napi::Object>());
    const uint64_t counter = counters_.addGroup(domain, info[1].As<Napi::String>(), rows, NVTX_SCOPE_CURRENT_VM,
                                                &kMonotonic.header, info[3].As<Napi::String>());
    groups_.push_back({domain, counter, rows.size()});
    return Napi::Number::New(info.Env(), static_cast<double>(groups_.size() - 1));
  }

  // One call takes many groups, since a call from JavaScript costs more than a group's samples do.
  void submit(const Napi::CallbackInfo& info) {
    const auto groupsAndCounts = spanOf<uint32_t>(info[0]);
    std::span times = spanOf<double>(info[1]);
    std::span values = spanOf<double>(info[2]);
    for (size_t at = 0; at + 1 < groupsAndCounts.size(); at += 2) {
      const Group& group = groups_.at(groupsAndCounts[at]);
      const size_t count = groupsAndCounts[at + 1];
      if (count > times.size() || count * group.rows > values.size()) {
        throw Napi::RangeError::New(info.Env(), "more samples than the arrays hold");
      }
      submitGroup(group, times.first(count), values.first(count * group.rows));
      times = times.subspan(count);
      values = values.subspan(count * group.rows);
    }
  }

  void submitGroup(const Group& group, std::span<const double> times, std::span<double> values) {
    for (double& value : values) value = valueOrGap(value);
    times_.assign(times.begin(), times.end());
    const nvtxCounterBatch_t batch{
        .counterId = group.counter,
        .counters = values.data(),
        .countersSize = values.size_bytes(),
        .flags = NVTX_BATCH_FLAG_TIME_SORTED,
        .timestamps = times_.data(),
        .timestampsSize = times_.size() * sizeof(int64_t),
    };
    nvtxCounterBatchSubmit(group.domain, &batch);
  }

  void mark(const Napi::CallbackInfo& info) {
    const int64_t time = info[0].As<Napi::Number>().Int64Value();
    submitEvent(info[2].IsString() ? info[2].As<Napi::String>().Utf8Value() : "Lanescope events", info[1], {time},
                {NVTX_PAYLOAD_ENTRY_FLAG_MARK}, NVTX_PAYLOAD_SCHEMA_FLAG_MARK);
  }

  void range(const Napi::CallbackInfo& info) {
    submitEvent(info[3].As<Napi::String>(), info[2],
                {info[0].As<Napi::Number>().Int64Value(), info[1].As<Napi::Number>().Int64Value()},
                {NVTX_PAYLOAD_ENTRY_FLAG_RANGE_BEGIN, NVTX_PAYLOAD_ENTRY_FLAG_RANGE_END},
                NVTX_PAYLOAD_SCHEMA_FLAG_RANGE_STARTEND);
  }

  // The name of a schema that nothing uses reaches an export, but not the timeline.
  void note(const Napi::CallbackInfo& info) {
    registerSchema(domainNamed(info[0].As<Napi::String>()), {{.type = NVTX_PAYLOAD_ENTRY_TYPE_INT64, .name = "unused"}},
                   NVTX_PAYLOAD_SCHEMA_FLAG_NONE, notes_.emplace_back(info[1].As<Napi::String>()).c_str());
  }

  // nsys keeps the text of an event with its own times only if the text is a registered string.
  void submitEvent(const std::string& domainName, Napi::Value text, std::vector<int64_t> words,
                   const std::vector<uint64_t>& timeFlags, uint64_t kind) {
    nvtxDomainHandle_t domain = domainNamed(domainName);
    uint64_t& schema = eventSchemas_[{domain, kind}];
    if (schema == 0) {
      std::vector<nvtxPayloadSchemaEntry_t> entries;
      entries.reserve(timeFlags.size() + 1);
      for (const uint64_t flag : timeFlags) {
        entries.push_back({.flags = NVTX_PAYLOAD_ENTRY_FLAG_TIMESTAMP | flag,
                           .type = NVTX_PAYLOAD_ENTRY_TYPE_INT64,
                           .name = entries.empty() ? "time" : "end",
                           .semantics = &kMonotonic.header});
      }
      entries.push_back({.flags = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE,
                         .type = NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE,
                         .name = "message"});
      schema = registerSchema(domain, entries, kind, nullptr);
    }
    const auto [known, isNew] = strings_.try_emplace({domain, text.As<Napi::String>()});
    if (isNew) known->second = nvtxDomainRegisterStringA(domain, known->first.second.c_str());
    words.push_back(reinterpret_cast<intptr_t>(known->second));
    const nvtxPayloadData_t payload{schema, words.size() * sizeof(int64_t), words.data()};
    nvtxEventSubmit(domain, &payload, 1);
  }

  std::map<std::string, nvtxDomainHandle_t> domains_;
  std::vector<Group> groups_;
  std::vector<int64_t> times_;
  std::map<std::pair<nvtxDomainHandle_t, uint64_t>, uint64_t> eventSchemas_;
  std::map<std::pair<nvtxDomainHandle_t, std::string>, nvtxStringHandle_t> strings_;
  std::deque<std::string> notes_;

  CounterRegistry counters_;
};

}  // namespace

NODE_API_ADDON(Timeline)
