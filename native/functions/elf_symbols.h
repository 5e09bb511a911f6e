#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace lanescope {

struct Symbol {
  uint64_t address;
  uint64_t size;
  std::string_view name;
};

// The functions that a 64-bit little-endian ELF file names, one for each address, in order of address.
// Any bytes are safe: what is malformed is left out. The names point into `file`.
std::vector<Symbol> functionSymbols(std::span<const uint8_t> file);

}  // namespace lanescope
