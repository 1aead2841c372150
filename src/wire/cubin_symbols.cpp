#include "wire/cubin_symbols.h"

#include <elf.h>

#include "base/bytes.h"

namespace cuwhy::wire {

CubinSymbols cubin_symbols(std::string_view cubin) {
  const auto header = load<Elf64_Ehdr>(cubin);
  const auto section = [&](uint64_t index) {
    return load<Elf64_Shdr>(cubin, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto contents = [&](const Elf64_Shdr& of) { return slice(cubin, of.sh_offset, of.sh_size); };
  const std::string_view section_names = contents(section(header.e_shstrndx));
  CubinSymbols found;
  for (uint64_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_SYMTAB) continue;
    const std::string_view names = contents(section(table.sh_link));
    for (ByteReader reader(contents(table)); !reader.done();) {
      const auto symbol = reader.read<Elf64_Sym>();
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= header.e_shnum || symbol.st_size == 0) continue;
      const std::string_view name = load_string(names, symbol.st_name);
      const std::string_view home = load_string(section_names, section(symbol.st_shndx).sh_name);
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
