#include "simulator/chip.h"

// A wrong script may give odd chips, and nothing worse.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  lanescope::simulator::parseScript({reinterpret_cast<const char*>(data), size});
  return 0;
}
