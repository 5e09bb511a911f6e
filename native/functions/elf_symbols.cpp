#include "functions/elf_symbols.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <optional>

namespace lanescope {
namespace {

using Bytes = std::span<const uint8_t>;

// Bounds the search for a name's end, which a file without terminators would make quadratic.
constexpr size_t kMaxNameLength = size_t{64} * 1024;

Bytes slice(Bytes bytes, uint64_t offset, uint64_t size = UINT64_MAX) {
  if (offset > bytes.size()) return {};
  return bytes.subspan(offset, std::min<uint64_t>(size, bytes.size() - offset));
}

template <typename Record>
std::optional<Record> recordAt(Bytes table, uint64_t index) {
  if (index >= table.size() / sizeof(Record)) return std::nullopt;
  Record record;
  std::memcpy(&record, &table[index * sizeof(Record)], sizeof(Record));
  return record;
}

std::string_view textAt(Bytes strings, uint64_t offset) {
  const Bytes rest = slice(strings, offset, kMaxNameLength);
  const std::string_view text(reinterpret_cast<const char*>(rest.data()), rest.size());
  const size_t length = text.find('\0');
  return length == std::string_view::npos ? std::string_view() : text.substr(0, length);
}

Bytes sectionHeaders(Bytes file) {
  const auto header = recordAt<Elf64_Ehdr>(file, 0);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
      header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_shentsize != sizeof(Elf64_Shdr) || header->e_shoff == 0) {
    return {};
  }
  const Bytes table = slice(file, header->e_shoff);
  // A count that does not fit the header stands in the first section's size.
  const uint64_t count =
      header->e_shnum ? header->e_shnum : recordAt<Elf64_Shdr>(table, 0).value_or(Elf64_Shdr{}).sh_size;
  return slice(table, 0, std::min<uint64_t>(count, table.size()) * sizeof(Elf64_Shdr));
}

std::optional<Elf64_Shdr> firstSection(Bytes headers, uint32_t type) {
  for (uint64_t i = 0; const auto section = recordAt<Elf64_Shdr>(headers, i); i++) {
    if (section->sh_type == type) return section;
  }
  return std::nullopt;
}

void addFunctions(Bytes file, Bytes headers, uint32_t type, std::vector<Symbol>& symbols) {
  const auto section = firstSection(headers, type);
  if (!section || section->sh_entsize != sizeof(Elf64_Sym)) return;
  const auto names = recordAt<Elf64_Shdr>(headers, section->sh_link);
  if (!names || names->sh_type != SHT_STRTAB) return;
  const Bytes table = slice(file, section->sh_offset, section->sh_size);
  const Bytes strings = slice(file, names->sh_offset, names->sh_size);
  for (uint64_t i = 0; const auto symbol = recordAt<Elf64_Sym>(table, i); i++) {
    // An undefined symbol with a value counts: without PIE, a library function's address is that of its PLT entry.
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_value == 0) continue;
    const std::string_view name = textAt(strings, symbol->st_name);
    if (!name.empty()) symbols.push_back({symbol->st_value, symbol->st_size, name});
  }
}

}  // namespace

std::vector<Symbol> functionSymbols(Bytes file) {
  const Bytes headers = sectionHeaders(file);
  std::vector<Symbol> symbols;
  addFunctions(file, headers, SHT_DYNSYM, symbols);  // which survive stripping
  addFunctions(file, headers, SHT_SYMTAB, symbols);
  // Among aliases the name that is first in the file wins, and linkers put the exported ones first.
  std::ranges::sort(symbols, {}, [](const Symbol& symbol) { return std::pair(symbol.address, symbol.name.data()); });
  symbols.erase(std::ranges::unique(symbols, {}, &Symbol::address).begin(), symbols.end());
  return symbols;
}

}  // namespace lanescope
