#include "core/cubin/debug_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/error.hpp"
#include "core/container/bytes.hpp"
#include "core/container/elf_editor.hpp"
#include "core/container/frames.hpp"
#include "core/cubin/cubin_index.hpp"

namespace warpsmith {
namespace {

struct Reference {
  int kernel;
  RelocatedAddress address;
  bool inside;  // it has an addend, so it does not simply follow its symbol
};

// The relocations of a section that point at code, by their place in it.
std::map<uint64_t, Reference> code_references(const CubinIndex& index, size_t section) {
  std::map<uint64_t, Reference> references;
  const Section& patched = index.elf.sections[section];
  for (const size_t table : index.relocations_of[section]) {
    const Section& entries = index.elf.sections[table];
    const std::vector<Relocation> relocations = read_relocations(index.elf, entries);
    for (size_t entry = 0; entry < relocations.size(); ++entry) {
      const Relocation& relocation = relocations[entry];
      const int kernel = index.kernel_of_symbol(relocation.symbol);
      if (kernel < 0) continue;
      const bool in_place = entries.type == SHT_REL && (patched.flags & SHF_EXECINSTR) == 0;
      const uint32_t addend = in_place ? load_number(patched.data, relocation.offset, 4) : relocation.addend;
      const uint32_t offset = index.symbols[relocation.symbol].value + addend;
      references[relocation.offset] = {kernel, {table, entry, offset}, addend != 0};
    }
  }
  return references;
}

void read_section(const CubinIndex& index, size_t at, std::vector<DebugTables>& tables) {
  const Section& section = index.elf.sections[at];
  std::map<uint64_t, Reference> references = code_references(index, at);
  if (references.empty()) return;
  const size_t lines = std::ranges::find(line_sections, section.name) - line_sections.begin();
  if (section.name == ".debug_frame") {
    for (Frame& frame : read_frames(section.data, index.elf.header.word)) {
      const auto start = references.extract(frame.size_place - index.elf.header.word);
      if (start.empty()) continue;
      frame.start = start.mapped().address;
      for (FrameStep& step : frame.steps) step.offset += frame.start.offset;
      tables[start.mapped().kernel].frames.push_back(std::move(frame));
    }
  } else if (lines < line_sections.size()) {
    for (LineSequence& sequence : read_line_sequences(section.data)) {
      const auto start = references.extract(sequence.address);
      if (start.empty()) continue;
      tables[start.mapped().kernel].lines[lines].push_back({start.mapped().address, std::move(sequence)});
    }
  }
  for (const auto& [place, reference] : references) {
    DebugTables& own = tables[reference.kernel];
    const std::vector<size_t>& own_data = index.parts[reference.kernel].data;
    if ((section.flags & SHF_ALLOC) == 0 && lines == line_sections.size()) {
      own.addresses.push_back(reference.address);
    } else if (reference.inside && at != index.parts[reference.kernel].code &&
               std::ranges::find(own_data, at) == own_data.end()) {
      own.obstacle = fmt::format("section {} points into it", section.name);
    }
  }
}

// Hands `visit` the offset of every anchor, in the order of their numbers.
template <class Visit>
void for_each_anchor(const DebugTables& tables, const Visit& visit) {
  for (const Frame& frame : tables.frames) {
    for (const FrameStep& step : frame.steps) {
      if (step.matters) visit(step.offset);
    }
  }
  for (const RelocatedAddress& address : tables.addresses) visit(address.offset);
}

}  // namespace

std::vector<DebugTables> read_debug_tables(const CubinIndex& index) {
  std::vector<DebugTables> tables(index.kernels.size());
  std::string obstacle;
  for (size_t at = 1; at < index.elf.sections.size(); ++at) {
    const Section& section = index.elf.sections[at];
    if ((section.name == ".nv_debug_info_reg_sass" || section.name == ".debug_loc") &&
        !section.data.empty()) {
      obstacle = fmt::format(
          "section {} holds the ranges of variables; compile with -lineinfo in place of -G", section.name);
    }
    try {
      read_section(index, at, tables);
    } catch (const Error&) {
      // The code itself can still be read, and edited in place.
      obstacle = fmt::format("section {} cannot be read", section.name);
    }
  }
  for (DebugTables& own : tables) {
    if (!obstacle.empty()) own.obstacle = obstacle;
    for (auto& spans : own.lines) {
      std::ranges::stable_sort(spans, {}, [](const LineSpan& span) { return span.start.offset; });
    }
  }
  return tables;
}

LineRows read_lines(const CubinIndex& index, size_t kernel) {
  LineRows rows;
  for (size_t table = 0; table < rows.size(); ++table) {
    for (const LineSpan& span : index.debug(kernel).lines[table]) {
      const Section& section = index.elf.sections[index.elf.sections[span.start.section].info];
      read_line_rows(section.data, span.sequence, span.start.offset, rows[table]);
    }
  }
  return rows;
}

std::map<uint32_t, uint32_t> read_anchors(const CubinIndex& index, size_t kernel) {
  std::map<uint32_t, uint32_t> anchors;
  uint32_t number = 0;
  for_each_anchor(index.debug(kernel), [&](uint32_t offset) {
    ++number;
    if (offset != 0 && offset < index.kernels[kernel].code.size())
      anchors.emplace_hint(anchors.end(), number, offset);
  });
  return anchors;
}

void DebugWriter::move_address(const RelocatedAddress& address, uint32_t offset) {
  Relocation& relocation = editor_.relocations(address.section)[address.entry];
  const Section& table = index_.elf.sections[address.section];
  const ElfSymbol& old_symbol = index_.symbols[relocation.symbol];
  if (editor_.symbols()[relocation.symbol].section != old_symbol.section) {
    relocation.symbol = index_.parts[index_.kernel_of_section[old_symbol.section]].symbol;
  }
  const uint32_t addend = offset - editor_.symbols()[relocation.symbol].value;
  std::string& patched = editor_.data(table.info);
  // ptxas may put the addend in both places.
  if (table.type == SHT_REL || (relocation.addend != 0 && load_number(patched, relocation.offset, 4) != 0)) {
    store_number(patched, relocation.offset, 4, addend);
  }
  relocation.addend = static_cast<int32_t>(addend);
}

void DebugWriter::update(size_t kernel, const std::map<uint32_t, uint32_t>& anchors, const LineRows& lines) {
  const DebugTables& tables = index_.debug(kernel);
  const KernelParts& parts = index_.parts[kernel];
  const uint32_t old_size = index_.kernels[kernel].code.size();
  const uint32_t size = editor_.section(parts.code).size;
  // Where the functions start now. One that is gone has shrunk to nothing at the end.
  std::map<uint32_t, uint32_t> starts = {{0, 0}};
  std::set<uint32_t> new_starts = {size};
  for (const uint32_t symbol : parts.inner_symbols) {
    const ElfSymbol& now = editor_.symbols()[symbol];
    if (index_.symbols[symbol].type() != STT_FUNC) continue;
    new_starts.insert(
        starts.emplace(index_.symbols[symbol].value, now.section == 0 ? size : now.value).first->second);
  }
  const auto start_of = [&](const RelocatedAddress& start) {
    return std::prev(starts.upper_bound(start.offset))->second;
  };
  const auto end_of = [&](uint32_t start) { return start >= size ? size : *new_starts.upper_bound(start); };
  uint32_t number = 0;
  const auto next_anchor = [&](uint32_t old, uint32_t fallback) {
    const auto found = anchors.find(++number);
    return found != anchors.end() ? found->second : old == 0 ? 0 : old >= old_size ? size : fallback;
  };

  for (const Frame& frame : tables.frames) {
    const size_t section = index_.elf.sections[frame.start.section].info;
    const uint32_t start = start_of(frame.start);
    move_address(frame.start, start);
    store_number(editor_.data(section), frame.size_place, 4, end_of(start) - start);
    uint32_t offset = start;
    for (const FrameStep& step : frame.steps) {
      const uint32_t wanted = step.matters ? next_anchor(step.offset, offset) : offset;
      offset +=
          store_step(editor_.data(section), frame, step, std::clamp(wanted, offset, end_of(start)) - offset);
    }
  }
  uint32_t previous = 0;
  for (const RelocatedAddress& address : tables.addresses) {
    previous = next_anchor(address.offset, previous);
    move_address(address, previous);
  }
  for (size_t table = 0; table < lines.size(); ++table) {
    const std::vector<LineSpan>& spans = tables.lines[table];
    for (size_t at = 0; at < spans.size(); ++at) {
      const uint32_t start = start_of(spans[at].start);
      const uint32_t end = at + 1 < spans.size() ? std::max(start, start_of(spans[at + 1].start)) : size;
      move_address(spans[at].start, start);
      splices_[table].push_back(
          {&spans[at].sequence, line_program(*spans[at].sequence.unit, lines[table], start, end)});
    }
  }
}

void DebugWriter::splice(size_t section, std::vector<Splice>& splices) {
  std::ranges::sort(splices, {}, [](const Splice& splice) { return splice.sequence->begin; });
  std::string& old = editor_.data(section);
  // How far the bytes from each place on have moved.
  std::map<uint64_t, int64_t> shifts = {{0, 0}};
  const auto moved = [&](uint64_t place) { return place + std::prev(shifts.upper_bound(place))->second; };
  std::string out;
  size_t copied = 0;
  for (const auto& [sequence, program] : splices) {
    out.append(old, copied, sequence->begin - copied);
    out += program;
    copied = sequence->end;
    const uint64_t unit = moved(sequence->unit->start);
    store_number(out, unit, 4,
                 load_number(out, unit, 4) + program.size() - (sequence->end - sequence->begin));
    shifts[copied] = static_cast<int64_t>(out.size() - copied);
  }
  editor_.set_data(section, out + old.substr(copied));
  for (size_t table = 1; table < index_.elf.sections.size(); ++table) {
    const Section& entries = index_.elf.sections[table];
    if (!entries.is_relocations() || (index_.elf.section(entries.info).flags & SHF_ALLOC) != 0) continue;
    for (Relocation& relocation : editor_.relocations(table)) {
      if (entries.info == section) relocation.offset = moved(relocation.offset);
      // `.debug_info` points at the start of each unit.
      if (entries.info == section || index_.symbol(relocation.symbol).section != section) continue;
      relocation.addend = static_cast<int64_t>(moved(relocation.addend));
      std::string& patched = editor_.data(entries.info);
      store_number(patched, relocation.offset, 4, moved(load_number(patched, relocation.offset, 4)));
    }
  }
}

void DebugWriter::finish() {
  for (size_t table = 0; table < splices_.size(); ++table) {
    if (!splices_[table].empty()) splice(index_.elf.find_section(line_sections[table]), splices_[table]);
  }
}

}  // namespace warpsmith
