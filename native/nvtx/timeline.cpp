// Counter rows and marks on the Nsight Systems timeline, stamped with our own monotonic times.
// exporters/nvtx/timeline.ts declares this addon's interface.

#include <napi.h>
#include <nvtx3/nvToolsExtSemanticsTime.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "nvtx/counters.h"
#include "sampler/clock.h"

namespace {

using namespace lanescope;

constexpr nvtxSemanticsTime_t kMonotonic{
    {sizeof(nvtxSemanticsTime_t), NVTX_SEMANTIC_ID_TIME_V1, NVTX_TIME_SEMANTIC_VERSION, nullptr},
    NVTX_TIMESTAMP_TYPE_CPU_CLOCK_GETTIME_MONOTONIC};

class Timeline : public Napi::Addon<Timeline> {
 public:
  Timeline(Napi::Env env, Napi::Object exports) {
    DefineAddon(exports, {InstanceMethod<&Timeline::addGroup>("addGroup"), InstanceMethod<&Timeline::submit>("submit"),
                          InstanceMethod<&Timeline::mark>("mark")});
    nvtxInitialize(nullptr);  // in a plugin, this returns once the profile has begun
    recordingSince_ = now();
    exports["recordingSince"] = Napi::Number::New(env, static_cast<double>(recordingSince_));
  }

 private:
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
    const uint64_t counter =
        counters_.addGroup(domain, info[1].As<Napi::String>(), rows, NVTX_SCOPE_CURRENT_VM, &kMonotonic.header);
    groups_.push_back({domain, counter, rows.size()});
    return Napi::Number::New(info.Env(), static_cast<double>(groups_.size() - 1));
  }

  void submit(const Napi::CallbackInfo& info) {
    const Group& group = groups_.at(info[0].As<Napi::Number>().Uint32Value());
    const auto times = info[1].As<Napi::Float64Array>();
    auto array = info[2].As<Napi::Float64Array>();
    const size_t count = info[3].As<Napi::Number>().Uint32Value();
    if (count > times.ElementLength() || count * group.rows > array.ElementLength()) {
      throw Napi::RangeError::New(info.Env(), "more samples than the arrays hold");
    }
    double* values = array.Data();
    for (size_t i = 0; i < count * group.rows; i++) values[i] = valueOrGap(values[i]);
    times_.assign(times.Data(), times.Data() + count);
    const nvtxCounterBatch_t batch{
        .counterId = group.counter,
        .counters = values,
        .countersSize = count * group.rows * sizeof(double),
        .flags = NVTX_BATCH_FLAG_TIME_SORTED,
        .timestamps = times_.data(),
        .timestampsSize = count * sizeof(int64_t),
    };
    nvtxCounterBatchSubmit(group.domain, &batch);
  }

  // nsys keeps the text of a mark with its own time only if the text is a registered string.
  // It drops a mark from before the profile began, when a plugin already runs: such a mark goes at the start.
  void mark(const Napi::CallbackInfo& info) {
    nvtxDomainHandle_t domain = domainNamed("Lanescope events");
    if (markSchema_ == 0) {
      markSchema_ = registerSchema(domain,
                                   {{.flags = NVTX_PAYLOAD_ENTRY_FLAG_TIMESTAMP | NVTX_PAYLOAD_ENTRY_FLAG_MARK,
                                     .type = NVTX_PAYLOAD_ENTRY_TYPE_INT64,
                                     .name = "time",
                                     .semantics = &kMonotonic.header},
                                    {.flags = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE,
                                     .type = NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE,
                                     .name = "message"}},
                                   NVTX_PAYLOAD_SCHEMA_FLAG_MARK);
    }
    const struct {
      int64_t time;
      nvtxStringHandle_t message;
    } mark{std::max(info[0].As<Napi::Number>().Int64Value(), recordingSince_),
           nvtxDomainRegisterStringA(domain, info[1].As<Napi::String>().Utf8Value().c_str())};
    const nvtxPayloadData_t payload{markSchema_, sizeof(mark), &mark};
    nvtxEventSubmit(domain, &payload, 1);
  }

  std::map<std::string, nvtxDomainHandle_t> domains_;
  std::vector<Group> groups_;
  std::vector<int64_t> times_;
  uint64_t markSchema_ = 0;
  int64_t recordingSince_ = 0;
  CounterRegistry counters_;
};

}  // namespace

NODE_API_ADDON(Timeline)
