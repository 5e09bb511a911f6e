// Counter rows and marks on the Nsight Systems timeline, stamped with our own monotonic times.
// exporters/nvtx/timeline.ts declares this addon's interface.

#include <napi.h>
#include <nvtx3/nvToolsExtCounters.h>
#include <nvtx3/nvToolsExtSemanticsCounters.h>
#include <nvtx3/nvToolsExtSemanticsTime.h>

#include <bit>
#include <cmath>
#include <cstddef>
#include <deque>
#include <map>
#include <string>
#include <vector>

namespace {

// What nsys itself stores for nvtxCounterSampleNoValue. That call is stamped when it is made and blanks a whole group;
// the same bits in a batch draw a gap in one row at our own time. NaN would be drawn as a full bar.
constexpr double kGap = std::bit_cast<double>(uint64_t{NVTX_COUNTER_SAMPLE_UNAVAILABLE});

constexpr nvtxSemanticsTime_t kMonotonic{
    {sizeof(nvtxSemanticsTime_t), NVTX_SEMANTIC_ID_TIME_V1, NVTX_TIME_SEMANTIC_VERSION, nullptr},
    NVTX_TIMESTAMP_TYPE_CPU_CLOCK_GETTIME_MONOTONIC};

uint64_t registerSchema(nvtxDomainHandle_t domain, const std::vector<nvtxPayloadSchemaEntry_t>& entries,
                        uint64_t flags) {
  const nvtxPayloadSchemaAttr_t schema{
      .fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_FLAGS |
                   NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                   NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE,
      .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
      .flags = flags,
      .entries = entries.data(),
      .numEntries = entries.size(),
      .payloadStaticSize = entries.size() * sizeof(uint64_t),
  };
  return nvtxPayloadSchemaRegister(domain, &schema);
}

class Timeline : public Napi::Addon<Timeline> {
 public:
  Timeline(Napi::Env /*env*/, Napi::Object exports) {
    DefineAddon(exports, {InstanceMethod<&Timeline::addGroup>("addGroup"), InstanceMethod<&Timeline::submit>("submit"),
                          InstanceMethod<&Timeline::mark>("mark")});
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

  const char* keep(Napi::Value text) { return texts_.emplace_back(text.As<Napi::String>()).c_str(); }

  nvtxPayloadSchemaEntry_t describeRow(Napi::Object row) {
    const Napi::Value max = row.Get("max");
    const nvtxSemanticsCounter_t& axis = axes_.emplace_back(nvtxSemanticsCounter_t{
        .header = {sizeof(nvtxSemanticsCounter_t), NVTX_SEMANTIC_ID_COUNTERS_V1, NVTX_COUNTER_SEMANTIC_VERSION,
                   nullptr},
        .flags = static_cast<uint64_t>(max.IsNumber() ? NVTX_COUNTER_FLAG_LIMITS : NVTX_COUNTER_FLAG_LIMIT_MIN),
        .unit = keep(row.Get("unit")),
        .unitScaleNumerator = 1,
        .unitScaleDenominator = 1,
        .limitType = NVTX_COUNTER_LIMIT_F64,
        .min = {.f64 = 0},
        .max = {.f64 = max.IsNumber() ? max.As<Napi::Number>().DoubleValue() : 0},
    });
    return {.type = NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE, .name = keep(row.Get("name")), .semantics = &axis.header};
  }

  Napi::Value addGroup(const Napi::CallbackInfo& info) {
    nvtxDomainHandle_t domain = domainNamed(info[0].As<Napi::String>());
    const auto rows = info[2].As<Napi::Array>();
    std::vector<nvtxPayloadSchemaEntry_t> entries(rows.Length());
    for (uint32_t i = 0; i < entries.size(); i++) entries[i] = describeRow(rows.Get(i).As<Napi::Object>());
    const nvtxCounterAttr_t counter{
        .structSize = sizeof(nvtxCounterAttr_t),
        .schemaId = registerSchema(domain, entries, NVTX_PAYLOAD_SCHEMA_FLAG_NONE),
        .name = keep(info[1]),
        .scopeId = NVTX_SCOPE_CURRENT_VM,
        .semantics = &kMonotonic.header,
    };
    groups_.push_back({domain, nvtxCounterRegister(domain, &counter), entries.size()});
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
    for (size_t i = 0; i < count * group.rows; i++) values[i] = std::isnan(values[i]) ? kGap : values[i];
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
    } mark{info[0].As<Napi::Number>().Int64Value(),
           nvtxDomainRegisterStringA(domain, info[1].As<Napi::String>().Utf8Value().c_str())};
    const nvtxPayloadData_t payload{markSchema_, sizeof(mark), &mark};
    nvtxEventSubmit(domain, &payload, 1);
  }

  std::map<std::string, nvtxDomainHandle_t> domains_;
  std::vector<Group> groups_;
  std::vector<int64_t> times_;
  uint64_t markSchema_ = 0;
  // NVTX does not promise to copy what a registration points to.
  std::deque<std::string> texts_;
  std::deque<nvtxSemanticsCounter_t> axes_;
};

}  // namespace

NODE_API_ADDON(Timeline)
