// The addon behind lanescope/nvtx, with one instance per JavaScript thread. src/annotations/addon.ts declares its
// interface.

#include <napi.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "nvtx/counters.h"
#include "nvtx/profiler.h"

namespace {

using namespace lanescope;

// Above the numbers that programs choose for their categories.
constexpr uint32_t kFirstNamedCategory = 1 << 24;

// What every thread must agree on. It is never destroyed, since a worker may outlive the main thread's exit handlers.
struct Process {
  std::mutex mutex;
  std::map<std::string, nvtxDomainHandle_t> domains;
  std::map<std::pair<nvtxDomainHandle_t, std::string>, uint32_t> categories;
  CounterRegistry counters;
};
Process& process() {
  static auto* const shared = new Process;
  return *shared;
}

uint32_t integer(Napi::Value value) { return value.As<Napi::Number>().Uint32Value(); }

uint64_t wideInteger(Napi::Value value) {
  bool lossless = false;
  return value.As<Napi::BigInt>().Uint64Value(&lossless);
}

template <typename Item>
Napi::Value append(Napi::Env env, std::vector<Item>& items, const Item& item) {
  items.push_back(item);
  return Napi::Number::New(env, static_cast<double>(items.size() - 1));
}

void setPayload(nvtxEventAttributes_t& event, Napi::Value payload) {
  if (payload.IsNumber()) {
    event.payloadType = NVTX_PAYLOAD_TYPE_DOUBLE;
    event.payload.dValue = payload.As<Napi::Number>();
  } else if (payload.IsBigInt()) {
    bool isSigned = false;
    payload.As<Napi::BigInt>().Int64Value(&isSigned);
    event.payloadType = isSigned ? NVTX_PAYLOAD_TYPE_INT64 : NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
    event.payload.ullValue = wideInteger(payload);
  }
}

class Annotations : public Napi::Addon<Annotations> {
 public:
  Annotations(Napi::Env env, Napi::Object exports) {
    DefineAddon(exports, {
                             InstanceValue("attached", Napi::Boolean::New(env, profilerAttached())),
                             InstanceMethod<&Annotations::addDomain>("addDomain"),
                             InstanceMethod<&Annotations::addString>("addString"),
                             InstanceMethod<&Annotations::addCategory>("addCategory"),
                             InstanceMethod<&Annotations::addCounter>("addCounter"),
                             InstanceMethod<&Annotations::mark>("mark"),
                             InstanceMethod<&Annotations::push>("push"),
                             InstanceMethod<&Annotations::pop>("pop"),
                             InstanceMethod<&Annotations::start>("start"),
                             InstanceMethod<&Annotations::end>("end"),
                             InstanceMethod<&Annotations::sample>("sample"),
                             InstanceMethod<&Annotations::nameThread>("nameThread"),
                             InstanceMethod<&Annotations::nameResource>("nameResource"),
                         });
  }

 private:
  nvtxDomainHandle_t domainOf(const Napi::CallbackInfo& info) const { return domains_.at(integer(info[0])); }

  // From (domain, message, color?, category?, payload?). It is valid until the next one is made.
  nvtxEventAttributes_t eventOf(const Napi::CallbackInfo& info) {
    nvtxEventAttributes_t event{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    if (info[1].IsNumber()) {
      event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
      event.message.registered = strings_.at(integer(info[1]));
    } else {
      text_ = info[1].As<Napi::String>();
      event.messageType = NVTX_MESSAGE_TYPE_ASCII;
      event.message.ascii = text_.c_str();
    }
    if (info.Length() == 2) return event;
    if (info[2].IsNumber()) {
      event.colorType = NVTX_COLOR_ARGB;
      event.color = integer(info[2]);
    }
    if (info[3].IsNumber()) event.category = integer(info[3]);
    setPayload(event, info[4]);
    return event;
  }

  Napi::Value addDomain(const Napi::CallbackInfo& info) {
    const std::string name = info[0].As<Napi::String>();
    const std::lock_guard lock(process().mutex);
    const auto [entry, added] = process().domains.try_emplace(name);
    if (added) entry->second = nvtxDomainCreateA(name.c_str());
    return append(info.Env(), domains_, entry->second);
  }

  Napi::Value addString(const Napi::CallbackInfo& info) {
    const std::string text = info[1].As<Napi::String>();
    return append(info.Env(), strings_, nvtxDomainRegisterStringA(domainOf(info), text.c_str()));
  }

  Napi::Value addCategory(const Napi::CallbackInfo& info) {
    const std::string name = info[1].As<Napi::String>();
    const std::lock_guard lock(process().mutex);
    auto& categories = process().categories;
    const auto [entry, added] = categories.try_emplace({domainOf(info), name}, kFirstNamedCategory + categories.size());
    if (added) nvtxDomainNameCategoryA(domainOf(info), entry->second, name.c_str());
    return Napi::Number::New(info.Env(), entry->second);
  }

  Napi::Value addCounter(const Napi::CallbackInfo& info) {
    const CounterRow row(info[1].As<Napi::Object>());
    const std::lock_guard lock(process().mutex);
    const uint64_t id = process().counters.addRow(domainOf(info), row, NVTX_SCOPE_CURRENT_SW_PROCESS);
    return append(info.Env(), counters_, id);
  }

  void mark(const Napi::CallbackInfo& info) {
    const nvtxEventAttributes_t event = eventOf(info);
    nvtxDomainMarkEx(domainOf(info), &event);
  }

  void push(const Napi::CallbackInfo& info) {
    const nvtxEventAttributes_t event = eventOf(info);
    nvtxDomainRangePushEx(domainOf(info), &event);
  }

  void pop(const Napi::CallbackInfo& info) { nvtxDomainRangePop(domainOf(info)); }

  Napi::Value start(const Napi::CallbackInfo& info) {
    const nvtxEventAttributes_t event = eventOf(info);
    return Napi::BigInt::New(info.Env(), nvtxDomainRangeStartEx(domainOf(info), &event));
  }

  void end(const Napi::CallbackInfo& info) { nvtxDomainRangeEnd(domainOf(info), wideInteger(info[1])); }

  void sample(const Napi::CallbackInfo& info) {
    double value = valueOrGap(info[2].As<Napi::Number>());
    nvtxCounterSample(domainOf(info), counters_.at(integer(info[1])), &value, sizeof(value));
  }

  void nameThread(const Napi::CallbackInfo& info) {
    nvtxNameOsThreadA(syscall(SYS_gettid), info[0].As<Napi::String>().Utf8Value().c_str());
  }

  // nvToolsExtCuda.h needs the CUDA toolkit, so its calls are made through the table that the tool has filled in.
  void nameResource(const Napi::CallbackInfo& info) {
    const std::string kind = info[0].As<Napi::String>();
    const uint64_t id = wideInteger(info[1]);
    const std::string name = info[2].As<Napi::String>();
    const auto& tool = NVTX_VERSIONED_IDENTIFIER(nvtxGlobals);
    const auto call = [&name](auto function, auto resource) {
      if (function) function(resource, name.c_str());
    };
    if (kind == "device") call(tool.nvtxNameCudaDeviceA_impl_fnptr, static_cast<int>(id));
    if (kind == "context") call(tool.nvtxNameCuContextA_impl_fnptr, std::bit_cast<void*>(id));
    if (kind == "stream") call(tool.nvtxNameCuStreamA_impl_fnptr, std::bit_cast<void*>(id));
  }

  std::vector<nvtxDomainHandle_t> domains_{nullptr};
  std::vector<nvtxStringHandle_t> strings_;
  std::vector<uint64_t> counters_;
  std::string text_;
};

}  // namespace

NODE_API_ADDON(Annotations)
