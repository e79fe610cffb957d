#include "core/cubin/authorship.hpp"

#include "core/cubin/cubin_index.hpp"

namespace warpsmith {
namespace {

std::string entry_of(std::string_view stamp) { return "warpsmith " + std::string(stamp) + '\0'; }

size_t name_table(const Elf& elf) { return elf.section(elf.find_section(SHT_SYMTAB)).link; }

}  // namespace

// NVIDIA's tools start that table with the names of the sections, and put `.text` first among the symbols.
bool is_assembled(const Cubin& cubin) {
  const CubinIndex& index = cubin.index();
  const std::string_view first = index.elf.sections.size() > 4 ? index.elf.sections[4].name : "";
  return index.elf.header.type == ET_EXEC && (first == ".nv.info" || first == ".note.nv.tkinfo") &&
         index.symbols.size() > 1 && index.symbols[1].name == ".nv.callgraph" &&
         index.symbols[1].name_offset == 1;
}

void add_stamp(ElfEditor& editor, std::string_view stamp) {
  const size_t table = name_table(editor.elf());
  const std::string& names = editor.data(table);
  if (names.find(entry_of(stamp)) == std::string::npos) editor.set_data(table, names + entry_of(stamp));
}

bool has_stamp(const CubinIndex& index, std::string_view stamp) {
  return index.elf.section(name_table(index.elf)).data.find(entry_of(stamp)) != std::string_view::npos;
}

std::string with_stamps(std::string_view cubin, const std::vector<std::string>& stamps) {
  const Cubin read(cubin);
  ElfEditor editor(read.index().elf, read.index().symbols);
  for (const std::string& stamp : stamps) add_stamp(editor, stamp);
  return editor.write();
}

}  // namespace warpsmith
