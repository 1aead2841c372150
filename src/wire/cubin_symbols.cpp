#include "wire/cubin_symbols.h"

#include <elf.h>

#include "base/bytes.h"

namespace cuwhy::wire {

namespace {

struct Sections {
  explicit Sections(std::string_view bytes) : cubin(bytes), header(load<Elf64_Ehdr>(bytes)) {}

  Elf64_Shdr at(uint64_t index) const { return load<Elf64_Shdr>(cubin, header.e_shoff + index * sizeof(Elf64_Shdr)); }
  std::string_view contents(uint64_t index) const { return slice(cubin, at(index).sh_offset, at(index).sh_size); }
  std::string_view name(uint64_t index) const { return load_string(contents(header.e_shstrndx), at(index).sh_name); }

  std::string_view cubin;
  Elf64_Ehdr header;
};

}  // namespace

std::string_view instructions_of(std::string_view cubin, const std::string& symbol) {
  const Sections sections(cubin);
  const std::string wanted = ".text." + symbol;
  for (uint64_t index = 0; index < sections.header.e_shnum; ++index) {
    if (sections.name(index) == wanted) return sections.contents(index);
  }
  return {};
}

CubinSymbols cubin_symbols(std::string_view cubin) {
  const Sections sections(cubin);
  const Elf64_Ehdr& header = sections.header;
  CubinSymbols found;
  for (uint64_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = sections.at(index);
    if (table.sh_type != SHT_SYMTAB) continue;
    const std::string_view names = sections.contents(table.sh_link);
    for (ByteReader reader(sections.contents(index)); !reader.done();) {
      const auto symbol = reader.read<Elf64_Sym>();
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= header.e_shnum || symbol.st_size == 0) continue;
      const std::string_view name = load_string(names, symbol.st_name);
      const std::string_view home = sections.name(symbol.st_shndx);
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) {
        found.functions.emplace_back(name);
      } else if ((home.starts_with(".nv.global") || home == ".nv.constant3") && !name.starts_with("_ZTV")) {
        found.variables.emplace_back(name);
      }
    }
  }
  return found;
}

}  // namespace cuwhy::wire
