// Registers counter groups with NVTX, for the counter sink and for a program's own counters.
#pragma once

#include <napi.h>
#include <nvtx3/nvToolsExtCounters.h>
#include <nvtx3/nvToolsExtSemanticsCounters.h>

#include <cmath>
#include <deque>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace lanescope {

// A missing value becomes the negative double nearest to 0, which the viewer leaves blank and an export keeps apart
// from 0. NaN would be drawn as a full bar, and so would a tiny positive value in a row of zeros.
// nvtxCounterSampleNoValue will not do: it is stamped when it is called, and blanks a whole group.
inline double valueOrGap(double value) {
  return std::isnan(value) ? -std::numeric_limits<double>::denorm_min() : value;
}

// Every entry is eight bytes wide.
inline uint64_t registerSchema(nvtxDomainHandle_t domain, const std::vector<nvtxPayloadSchemaEntry_t>& entries,
                               uint64_t flags, const char* name) {
  const nvtxPayloadSchemaAttr_t schema{
      .fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_FLAGS |
                   NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                   NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE |
                   (name == nullptr ? 0U : NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NAME),
      .name = name,
      .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
      .flags = flags,
      .entries = entries.data(),
      .numEntries = entries.size(),
      .payloadStaticSize = entries.size() * sizeof(uint64_t),
  };
  return nvtxPayloadSchemaRegister(domain, &schema);
}

struct CounterRow {
  // From {name, unit, min?, max?}.
  explicit CounterRow(Napi::Object row)
      : name(row.Get("name").As<Napi::String>()),
        unit(row.Get("unit").As<Napi::String>()),
        min(limit(row.Get("min")).value_or(0)),
        max(limit(row.Get("max"))) {}

  std::string name;
  std::string unit;
  double min;
  std::optional<double> max;

 private:
  static std::optional<double> limit(Napi::Value value) {
    return value.IsNumber() ? std::optional(value.As<Napi::Number>().DoubleValue()) : std::nullopt;
  }
};

// Keeps what its registrations point to, which NVTX does not promise to copy.
class CounterRegistry {
 public:
  // Both return the counter's id. A sample is a double for each row.
  uint64_t addGroup(nvtxDomainHandle_t domain, const std::string& name, const std::vector<CounterRow>& rows,
                    uint64_t scope, const nvtxSemanticsHeader_t* clock, const std::string& schemaName) {
    std::vector<nvtxPayloadSchemaEntry_t> entries;
    entries.reserve(rows.size());
    for (const CounterRow& row : rows) {
      entries.push_back({.type = NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE,
                         .name = keep(row.name),
                         .description = keep(row.unit),
                         .semantics = axisOf(row)});
    }
    return add(domain, name, registerSchema(domain, entries, NVTX_PAYLOAD_SCHEMA_FLAG_NONE, keep(schemaName)), scope,
               clock);
  }

  // The viewer shows such a row at once, where it would fold a group.
  uint64_t addRow(nvtxDomainHandle_t domain, const CounterRow& row, uint64_t scope) {
    return add(domain, row.name, NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE, scope, axisOf(row));
  }

 private:
  uint64_t add(nvtxDomainHandle_t domain, const std::string& name, uint64_t schema, uint64_t scope,
               const nvtxSemanticsHeader_t* semantics) {
    const nvtxCounterAttr_t counter{
        .structSize = sizeof(nvtxCounterAttr_t),
        .schemaId = schema,
        .name = keep(name),
        .scopeId = scope,
        .semantics = semantics,
    };
    return nvtxCounterRegister(domain, &counter);
  }

  const char* keep(const std::string& text) { return texts_.emplace_back(text).c_str(); }

  const nvtxSemanticsHeader_t* axisOf(const CounterRow& row) {
    const nvtxSemanticsCounter_t& axis = axes_.emplace_back(nvtxSemanticsCounter_t{
        .header = {sizeof(nvtxSemanticsCounter_t), NVTX_SEMANTIC_ID_COUNTERS_V1, NVTX_COUNTER_SEMANTIC_VERSION,
                   nullptr},
        .flags = static_cast<uint64_t>(row.max ? NVTX_COUNTER_FLAG_LIMITS : NVTX_COUNTER_FLAG_LIMIT_MIN),
        .unit = keep(row.unit),
        .unitScaleNumerator = 1,
        .unitScaleDenominator = 1,
        .limitType = NVTX_COUNTER_LIMIT_F64,
        .min = {.f64 = row.min},
        .max = {.f64 = row.max.value_or(0)},
    });
    return &axis.header;
  }

  std::deque<std::string> texts_;
  std::deque<nvtxSemanticsCounter_t> axes_;
};

}  // namespace lanescope
