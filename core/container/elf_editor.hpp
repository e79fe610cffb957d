// Changing a cubin's sections and symbols. While no size changes, every other byte stays where it is;
// otherwise the sections keep their order and the segments are made afresh, as ptxas makes them.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "core/container/elf.hpp"

namespace warpsmith {

// Symbols name their section in 16 bits, whose top values are reserved.
constexpr size_t max_sections = SHN_LORESERVE - 1;

class ElfEditor {
 public:
  // `elf.bytes` may be empty, for a new file.
  ElfEditor(Elf elf, std::vector<ElfSymbol> symbols);

  const Elf& elf() const { return elf_; }
  Section& section(size_t index) { return elf_.sections[index]; }
  std::vector<ElfSymbol>& symbols() { return symbols_; }

  void set_data(size_t section, std::string data);
  // A section's bytes, to change without changing their count.
  std::string& data(size_t section);
  // The entries of a relocation section, to change.
  std::vector<Relocation>& relocations(size_t section);

  // It goes into the file just before what lies at `section.offset`.
  size_t add_section(std::string name, Section section, std::string data = {});
  uint32_t add_symbol(std::string name, ElfSymbol symbol);
  // Renumbers the sections, so it comes last.
  void remove_sections(const std::function<bool(const Section&)>& doomed);

  std::string write();

 private:
  void flush();
  std::string lay_out();
  void make_segments(const std::vector<size_t>& order);
  std::string_view keep(std::string text) { return kept_.emplace_back(std::move(text)); }

  Elf elf_;
  std::vector<ElfSymbol> symbols_;
  std::vector<uint64_t> old_sizes_;
  std::deque<std::string> kept_;
  std::map<size_t, std::string> data_;
  std::map<size_t, std::vector<Relocation>> relocations_;
  bool sections_changed_ = false;
};

}  // namespace warpsmith
