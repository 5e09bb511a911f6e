#include "functions/module.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace lanescope {
namespace {

// The loader's own name for a file may be relative to an earlier working directory, or belong to a rebuilt file by
// now. The kernel's is absolute, and ends in " (deleted)" after a rebuild, so no other file's names are ever read.
std::string pathMappedAt(uintptr_t address) {
  FILE* maps = std::fopen("/proc/self/maps", "re");
  if (!maps) return {};
  std::string path;
  char* line = nullptr;
  for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;) {
    char* rest = nullptr;
    if (std::strtoull(line, &rest, 16) > address || std::strtoull(rest + 1, &rest, 16) <= address) continue;
    if (const char* slash = std::strchr(rest, '/')) path.assign(slash, std::strcspn(slash, "\n"));
    break;
  }
  std::free(line);
  std::fclose(maps);
  return path;
}

std::span<uint8_t> mapFile(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return {};
  struct stat status{};
  fstat(descriptor, &status);
  const auto size = static_cast<size_t>(status.st_size);
  void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  return bytes == MAP_FAILED ? std::span<uint8_t>() : std::span(static_cast<uint8_t*>(bytes), size);
}

struct Search {
  uintptr_t address;
  bool isFirst = true;
  Placement found;
};

int visit(dl_phdr_info* object, size_t /*size*/, void* data) {
  auto& search = *static_cast<Search*>(data);
  uintptr_t start = 0;
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    const uintptr_t begin = object->dlpi_addr + segment.p_vaddr;
    if (start == 0) start = begin;
    if (search.address - begin >= segment.p_memsz) continue;
    const char* path = search.isFirst ? program_invocation_name : object->dlpi_name;
    search.found = {start, object->dlpi_addr, search.isFirst, basename(path)};
    return 1;
  }
  search.isFirst = false;
  return 0;
}

}  // namespace

Placement placementOf(uintptr_t address) {
  Search search{address};
  dl_iterate_phdr(visit, &search);
  return search.found;
}

uint64_t unloadCount() {
  uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* data) {
        *static_cast<uint64_t*>(data) = object->dlpi_subs;
        return 1;
      },
      &count);
  return count;
}

Module::Module(const Placement& placement)
    : bias_(placement.bias),
      fileName_(placement.fileName),
      file_(mapFile(pathMappedAt(placement.start))),
      symbols_(functionSymbols(file_)) {}

Module::~Module() {
  if (!file_.empty()) munmap(file_.data(), file_.size());
}

Symbol Module::symbolAt(uintptr_t address) const {
  const auto symbol = std::ranges::lower_bound(symbols_, address - bias_, {}, &Symbol::address);
  return symbol != symbols_.end() && symbol->address == address - bias_ ? *symbol : Symbol{};
}

std::string Module::describe(uintptr_t address) const {
  char offset[24];
  std::snprintf(offset, sizeof(offset), "+0x%" PRIxPTR, address - bias_);
  return fileName_ + offset;
}

}  // namespace lanescope
