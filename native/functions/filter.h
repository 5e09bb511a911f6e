#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lanescope {

// Which calls become ranges, from the LANESCOPE_FUNCTIONS_* variables. A wrong value is reported and ignored.
class Filter {
 public:
  Filter();

  bool shows(std::string_view symbol, const std::string& name) const;
  uint32_t maxDepth() const { return maxDepth_; }

 private:
  std::vector<std::string> include_;
  std::vector<std::string> exclude_;
  uint32_t maxDepth_;
  bool showsStandardLibrary_;
};

}  // namespace lanescope
