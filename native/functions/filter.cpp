#include "functions/filter.h"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdio>
#include <cstdlib>

#include "functions/names.h"

namespace lanescope {
namespace {

// Letter case and spaces make no difference, in settings and in the names that they are compared with.
std::string folded(std::string_view text) {
  std::string result;
  for (const unsigned char character : text) {
    if (!std::isspace(character)) result += static_cast<char>(std::tolower(character));
  }
  return result;
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

// Splits at semicolons, line ends, and commas outside a function's brackets.
std::vector<std::string> patternsIn(std::string_view list) {
  std::vector<std::string> patterns(1);
  int depth = 0;
  // Spaces separate too, where no name can hold one.
  const bool isWords =
      list.find_first_of("(<") == std::string_view::npos && list.find("operator") == std::string_view::npos;
  for (const char character : list) {
    std::string& pattern = patterns.back();
    const bool isOperator = pattern.ends_with("operator") || pattern.ends_with("operator<");
    if (character == '(' || (character == '<' && !isOperator)) depth++;
    if (character == ')' || character == '>') depth = std::max(depth - 1, 0);
    if (character == ';' || character == '\n' || (character == ' ' && isWords) ||
        (character == ',' && depth == 0 && !pattern.ends_with("::operator"))) {
      depth = 0;
      patterns.emplace_back();
    } else {
      pattern += character == '[' ? "\\[" : folded({&character, 1});  // as in operator[], not a set of characters
    }
  }
  std::erase(patterns, "");
  return patterns;
}

uint32_t depthIn(const char* name) {
  const std::string text = folded(variable(name));
  if (text.empty()) return UINT32_MAX;
  uint32_t depth = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), depth);
  if (error == std::errc() && *end == '\0') return depth;
  std::fprintf(stderr, "lanescope: %s is ignored. Set it to a number of levels, such as 3.\n", name);
  return UINT32_MAX;
}

bool switchIn(const char* name) {
  const std::string text = folded(variable(name));
  if (text == "1" || text == "true" || text == "yes" || text == "on") return true;
  if (!text.empty() && text != "0" && text != "false" && text != "no" && text != "off") {
    std::fprintf(stderr, "lanescope: %s is ignored. Set it to 1 or 0.\n", name);
  }
  return false;
}

}  // namespace

Filter::Filter()
    : include_(patternsIn(variable("LANESCOPE_FUNCTIONS_INCLUDE"))),
      exclude_(patternsIn(variable("LANESCOPE_FUNCTIONS_EXCLUDE"))),
      maxDepth_(depthIn("LANESCOPE_FUNCTIONS_DEPTH")),
      showsStandardLibrary_(switchIn("LANESCOPE_FUNCTIONS_STD")) {}

bool Filter::shows(std::string_view symbol, const std::string& name) const {
  if (!showsStandardLibrary_ && isStandardLibrary(symbol)) return false;
  const std::string full = folded(name);
  const std::string plain = folded(plainName(name));
  // Only a pattern with parameters sees them. Otherwise "*Matrix*" would match every function that takes one.
  const auto matches = [&](const std::string& pattern) {
    const bool isFull = pattern.find_first_of("(<") != std::string::npos;
    return fnmatch(pattern.c_str(), plain.c_str(), 0) == 0 ||
           (isFull && fnmatch(pattern.c_str(), full.c_str(), 0) == 0);
  };
  return (include_.empty() || std::ranges::any_of(include_, matches)) && std::ranges::none_of(exclude_, matches);
}

}  // namespace lanescope
