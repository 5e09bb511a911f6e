// liblanescope-ranges.so: the tool that an application's NVTX headers load through NVTX_INJECTION64_PATH.
// Handles of domains and strings are the numbers of their names, so they stay valid in a forked child.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>

#include <array>
#include <string_view>

#include "ranges/writer.h"

namespace {

using namespace lanescope::ranges;

constexpr std::string_view kUnnamed = "(unnamed)";

uint32_t numberOf(const void* handle) { return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(handle)); }

template <typename Handle>
Handle handleOf(uint32_t number) {
  return reinterpret_cast<Handle>(uintptr_t{number});  // NOLINT(performance-no-int-to-ptr)
}

uint32_t named(uint32_t domain, const char* text) { return nameOf(domain, text == nullptr ? kUnnamed : text); }

// Wide text is UTF-32. The C library would convert it by the application's locale.
uint32_t named(uint32_t domain, const wchar_t* text) {
  if (text == nullptr) return nameOf(domain, kUnnamed);
  std::array<char, kMaxNameBytes + 4> bytes{};
  size_t length = 0;
  for (; *text != 0 && length < kMaxNameBytes; text++) {
    const auto code = static_cast<uint32_t>(std::char_traits<wchar_t>::to_int_type(*text));
    const unsigned more = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
    bytes[length++] = static_cast<char>((more == 0 ? 0 : 0xff80U >> more) | code >> (6 * more));
    for (unsigned part = more; part-- > 0;) bytes[length++] = static_cast<char>(0x80U | (code >> (6 * part) & 0x3fU));
  }
  return nameOf(domain, {bytes.data(), length});
}

uint32_t named(uint32_t domain, const nvtxEventAttributes_t* event) {
  switch (event == nullptr ? NVTX_MESSAGE_UNKNOWN : event->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return named(domain, event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
      return named(domain, event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return inDomain(domain, numberOf(event->message.registered));
    default:
      return nameOf(domain, kUnnamed);
  }
}

// Payloads are not read, but their calls begin and end ranges too: NCCL ends some of its own that way.
uint32_t named(uint32_t domain, const nvtxPayloadData_t* /*payload*/) { return nameOf(domain, kUnnamed); }

// The calls for one way to give a name. `Rest` are arguments that follow it.
template <typename Text, typename... Rest>
struct Calls {
  static void markIn(nvtxDomainHandle_t domain, Text text, Rest... /*unused*/) { mark(named(numberOf(domain), text)); }
  static nvtxRangeId_t startIn(nvtxDomainHandle_t domain, Text text, Rest... /*unused*/) {
    return start(named(numberOf(domain), text));
  }
  static int pushIn(nvtxDomainHandle_t domain, Text text, Rest... /*unused*/) {
    return push(numberOf(domain), named(numberOf(domain), text));
  }
  static void markPlain(Text text) { mark(named(kDefaultDomain, text)); }
  static nvtxRangeId_t startPlain(Text text) { return start(named(kDefaultDomain, text)); }
  static int pushPlain(Text text) { return push(kDefaultDomain, named(kDefaultDomain, text)); }
  static nvtxDomainHandle_t createDomain(Text text) { return handleOf<nvtxDomainHandle_t>(named(kIsDomain, text)); }
  static nvtxStringHandle_t registerString(nvtxDomainHandle_t domain, Text text) {
    return handleOf<nvtxStringHandle_t>(named(numberOf(domain), text));
  }
};

using Narrow = Calls<const char*>;
using Wide = Calls<const wchar_t*>;
using Event = Calls<const nvtxEventAttributes_t*>;
using Payload = Calls<const nvtxPayloadData_t*, size_t>;

int popPlain() { return pop(kDefaultDomain); }
int popIn(nvtxDomainHandle_t domain) { return pop(numberOf(domain)); }
void endIn(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id) { end(id); }
int popPayload(nvtxDomainHandle_t domain, const nvtxPayloadData_t* /*payload*/, size_t /*count*/) {
  return popIn(domain);
}
void endPayload(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id, const nvtxPayloadData_t* /*payload*/,
                size_t /*count*/) {
  end(id);
}
uint8_t isEnabled(nvtxDomainHandle_t /*domain*/) { return 1; }

// Fills in a table of the calling library, which may be from older headers and so shorter.
auto tableOf(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (callbacks.GetModuleFunctionTable(module, &table, &size) == 0) size = 0;
  return [=](unsigned id, auto* function) {
    if (size > 0 && id <= size && table[id] != nullptr) *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  };
}

}  // namespace

#pragma GCC visibility push(default)

// Called once for each library that includes the NVTX headers. After a 0, that library's calls do nothing.
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t getExportTable) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(getExportTable(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr || !attach()) return 0;
  const auto core = tableOf(*callbacks, NVTX_CB_MODULE_CORE);
  core(NVTX_CBID_CORE_MarkEx, Event::markPlain);
  core(NVTX_CBID_CORE_MarkA, Narrow::markPlain);
  core(NVTX_CBID_CORE_MarkW, Wide::markPlain);
  core(NVTX_CBID_CORE_RangeStartEx, Event::startPlain);
  core(NVTX_CBID_CORE_RangeStartA, Narrow::startPlain);
  core(NVTX_CBID_CORE_RangeStartW, Wide::startPlain);
  core(NVTX_CBID_CORE_RangeEnd, end);
  core(NVTX_CBID_CORE_RangePushEx, Event::pushPlain);
  core(NVTX_CBID_CORE_RangePushA, Narrow::pushPlain);
  core(NVTX_CBID_CORE_RangePushW, Wide::pushPlain);
  core(NVTX_CBID_CORE_RangePop, popPlain);
  const auto domains = tableOf(*callbacks, NVTX_CB_MODULE_CORE2);
  domains(NVTX_CBID_CORE2_DomainMarkEx, Event::markIn);
  domains(NVTX_CBID_CORE2_DomainRangeStartEx, Event::startIn);
  domains(NVTX_CBID_CORE2_DomainRangeEnd, endIn);
  domains(NVTX_CBID_CORE2_DomainRangePushEx, Event::pushIn);
  domains(NVTX_CBID_CORE2_DomainRangePop, popIn);
  domains(NVTX_CBID_CORE2_DomainRegisterStringA, Narrow::registerString);
  domains(NVTX_CBID_CORE2_DomainRegisterStringW, Wide::registerString);
  domains(NVTX_CBID_CORE2_DomainCreateA, Narrow::createDomain);
  domains(NVTX_CBID_CORE2_DomainCreateW, Wide::createDomain);
  return 1;
}

extern "C" int InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t* module) {
  if (module->moduleId != NVTX_EXT_PAYLOAD_MODULEID || module->segmentsCount == 0 || !attach()) return 0;
  const auto set = [&segment = module->segments[0]](size_t id, auto* function) {
    if (id < segment.slotCount) segment.functionSlots[id] = reinterpret_cast<intptr_t>(function);
  };
  set(NVTX3EXT_CBID_nvtxMarkPayload, Payload::markIn);
  set(NVTX3EXT_CBID_nvtxRangePushPayload, Payload::pushIn);
  set(NVTX3EXT_CBID_nvtxRangePopPayload, popPayload);
  set(NVTX3EXT_CBID_nvtxRangeStartPayload, Payload::startIn);
  set(NVTX3EXT_CBID_nvtxRangeEndPayload, endPayload);
  set(NVTX3EXT_CBID_nvtxDomainIsEnabled, isEnabled);
  return 1;
}

#pragma GCC visibility pop
