// For LD_PRELOAD: writes a line to standard output for each exit handler that the sampler addon registers.

#include <dlfcn.h>
#include <unistd.h>

#include <string_view>

// NOLINTNEXTLINE(bugprone-reserved-identifier): what atexit() calls
extern "C" int __cxa_atexit(void (*handler)(void*), void* argument, void* library) {
  constexpr std::string_view kLine = "exit handler\n";
  Dl_info owner{};
  if (dladdr(library, &owner) != 0 && std::string_view(owner.dli_fname).ends_with("/sampler.node")) {
    if (write(STDOUT_FILENO, kLine.data(), kLine.size()) < 0) return -1;
  }
  return reinterpret_cast<decltype(&__cxa_atexit)>(dlsym(RTLD_NEXT, "__cxa_atexit"))(handler, argument, library);
}
