#include <algorithm>
#include <cstdlib>

#include "functions/elf_symbols.h"
#include "functions/names.h"

// Names must lie inside the file, and symbols be in order.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto symbols = lanescope::functionSymbols({data, size});
  if (!std::ranges::is_sorted(symbols, {}, &lanescope::Symbol::address)) std::abort();
  for (const lanescope::Symbol& symbol : symbols) lanescope::colorOf(symbol.name);
  return 0;
}
