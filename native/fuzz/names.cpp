#include "functions/names.h"

// Symbols come from the user's files. Demangling itself is the C++ runtime's, and is left out.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  lanescope::plainName(text);
  lanescope::isStandardLibrary(text);
  if (!text.starts_with("_Z")) lanescope::readableName(text);
  return 0;
}
