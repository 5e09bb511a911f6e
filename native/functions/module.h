#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "functions/elf_symbols.h"

namespace lanescope {

// Where the program or one of its shared libraries is loaded.
struct Placement {
  uintptr_t start = 0;  // 0 for code that belongs to no file
  uintptr_t bias = 0;   // what the loader added to the file's addresses
  bool isProgram = false;
  const char* fileName = "";
};

// Both take the loader's lock.
Placement placementOf(uintptr_t address);
// Rises when a library is unloaded, after which another can take its addresses.
uint64_t unloadCount();

// The function names in a loaded file.
class Module {
 public:
  explicit Module(const Placement& placement);
  ~Module();
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  // Of the function that begins exactly there. It is empty if there is none.
  Symbol symbolAt(uintptr_t address) const;
  // Such as "libfoo.so+0x1a40", with the offset that addr2line takes.
  std::string describe(uintptr_t address) const;

 private:
  uintptr_t bias_;
  std::string fileName_;
  std::span<uint8_t> file_;
  std::vector<Symbol> symbols_;
};

}  // namespace lanescope
