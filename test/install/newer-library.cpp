// A stand-in for the vendor's library that needs the same symbol versions. Its switches are those of the simulator,
// to which it is linked, playing SCRIPT. With THROWS, listing them throws, as the real one can.

#include <dlfcn.h>

#include <cstddef>
#include <stdexcept>

extern "C" {

size_t strlcpy(char* to, const char* from, size_t size);  // GLIBC_2.38
void startStreams() asm("_ZSt21ios_base_library_initv");  // GLIBCXX_3.4.32

int lanescopeSimulate(const char*, const char*) {
  char statePath[4096];
  strlcpy(statePath, STATE_PATH, sizeof statePath);
  startStreams();
  return reinterpret_cast<decltype(&lanescopeSimulate)>(dlsym(RTLD_NEXT, "lanescopeSimulate"))(SCRIPT, statePath);
}

#ifdef THROWS
int h3ppciGetDeviceCount(int*) { throw std::runtime_error("thrown inside the library"); }
#endif
}
