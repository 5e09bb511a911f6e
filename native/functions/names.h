#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lanescope {

// Demangled, and without what the toolchain appends to a symbol, such as ".lto_priv.0" or "@GLIBC_2.2.5".
std::string readableName(std::string_view symbol);

// Without return type, template arguments and parameters: "void a::b<int>(int) const" gives "a::b".
std::string plainName(std::string_view readable);

bool isStandardLibrary(std::string_view symbol);

// ARGB. It depends on the name alone, so it is the same in every run.
uint32_t colorOf(std::string_view name);

}  // namespace lanescope
