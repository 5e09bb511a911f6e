// The baseline: hooks that look a name up and demangle it on every call. It needs -rdynamic.

#include <cxxabi.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdlib>

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler chooses these names
extern "C" void __cyg_profile_func_enter(void* function, void* /*returnsTo*/) {
  Dl_info symbol{};
  const char* name = dladdr(function, &symbol) && symbol.dli_sname ? symbol.dli_sname : "unknown";
  char* demangled = abi::__cxa_demangle(name, nullptr, nullptr, nullptr);
  const nvtxEventAttributes_t event{
      .version = NVTX_VERSION,
      .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
      .colorType = NVTX_COLOR_ARGB,
      .color = 0xff76b900,
      .messageType = NVTX_MESSAGE_TYPE_ASCII,
      .message = {.ascii = demangled ? demangled : name},
  };
  nvtxRangePushEx(&event);
  std::free(demangled);
}

extern "C" void __cyg_profile_func_exit(void* /*function*/, void* /*returnsTo*/) { nvtxRangePop(); }
// NOLINTEND(bugprone-reserved-identifier)
