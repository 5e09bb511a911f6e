#include "functions/names.h"

#include <cxxabi.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <initializer_list>

namespace lanescope {
namespace {

bool startsWithAny(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [text](std::string_view prefix) { return text.starts_with(prefix); });
}

void skipAny(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

// Where the last parameter list opens, or the end for a C function.
size_t parametersAt(std::string_view name) {
  int depth = 0;
  for (size_t i = name.rfind(')'); i != std::string_view::npos; i--) {
    depth += (name[i] == ')') - (name[i] == '(');
    if (depth == 0) return i;
  }
  return name.size();
}

}  // namespace

std::string readableName(std::string_view symbol) {
  std::string name(symbol.substr(0, symbol.find_first_of(".@", 1)));
  // The demangler also takes types, and would turn a C function called "f" into "float".
  if (!name.starts_with("_Z")) return name;
  if (char* demangled = abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)) {
    name = demangled;
    std::free(demangled);
  }
  return name;
}

std::string plainName(std::string_view readable) {
  std::string plain;
  int depth = 0;
  for (std::string_view rest = readable.substr(0, parametersAt(readable)); !rest.empty(); rest.remove_prefix(1)) {
    const bool atWord = depth == 0 && (plain.empty() || plain.back() == ':');
    if (atWord && rest.starts_with("operator") && rest.find_first_of(" !%&(*+,-/<=>[^|~\"") == 8) return plain += rest;
    const char character = rest.front();
    if (character == '<' || character == '(' || character == '[')
      depth++;
    else if (character == '>' || character == ')' || character == ']')
      depth = std::max(depth - 1, 0);
    else if (depth > 0 || (character == ':' && (plain.empty() || plain.ends_with("::"))))
      continue;
    else if (rest.starts_with(" const::"))
      rest.remove_prefix(5);  // of the method that a lambda is in
    else if (character == ' ')
      plain.clear();
    else
      plain += character;
  }
  return plain;
}

bool isStandardLibrary(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return false;
  symbol.remove_prefix(2);
  if (startsWithAny(symbol, {"nwmPv", "namPv", "dlPvS_", "daPvS_"})) return true;  // placement new and delete
  skipAny(symbol, "ZL");                                                           // local to a function or file
  if (symbol.starts_with('N')) skipAny(symbol, "NrVKRO");                          // nested, and a method's qualifiers
  if (startsWithAny(symbol, {"St", "Sa", "Sb", "Ss", "Si", "So", "Sd"})) return true;  // std:: and its abbreviations
  skipAny(symbol, "0123456789");
  return startsWithAny(symbol, {"__gnu_cxx", "__gnu_debug", "__gthread_", "__cxxabiv1", "__pstl"});
}

uint32_t colorOf(std::string_view name) {
  uint32_t hash = 2166136261;  // FNV-1a
  for (const char character : name) hash = (hash ^ static_cast<uint8_t>(character)) * 16777619;
  // Any hue, and light enough for the viewer's black text.
  const double hue = hash % 360 / 60.0;
  const double saturation = 0.35 + (hash >> 16) % 4 * 0.1;
  uint32_t color = 0xff;
  for (const int channel : {5, 3, 1}) {
    const double position = std::fmod(channel + hue, 6);
    const double level = 1 - saturation * std::clamp(std::min(position, 4 - position), 0.0, 1.0);
    color = color << 8 | static_cast<uint32_t>(240 * level);
  }
  return color;
}

}  // namespace lanescope
