#include <cstdlib>
#include <string>

#include "readers/file_reader.h"

// Whatever the text, a value is only ever what its digits say.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (size_t index = 0; index < 12; index++) {
    const auto value = lanescope::integerAt(text, index);
    if (value && text.find(std::to_string(*value)) == std::string_view::npos) std::abort();
  }
  return 0;
}
