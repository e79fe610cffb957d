#include "core/views/kernel_diff.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "core/analysis/flow.hpp"
#include "core/base/sequence_diff.hpp"
#include "core/codec/codec.hpp"
#include "core/program/print.hpp"

namespace warpsmith {
namespace {

// One kernel, as far as it is compared.
struct Side {
  const Kernel& kernel;
  std::vector<std::string> lines;
  std::vector<uint32_t> keys;                  // equal for instructions that count as the same
  std::vector<std::vector<uint32_t>> targets;  // the indexes that each instruction points to
};

using KeyTable = std::unordered_map<std::string, uint32_t>;

std::vector<uint32_t> targets_of(const Kernel& kernel, const Instruction& instruction,
                                 const std::unordered_map<Symbol, uint32_t>& labels) {
  std::vector<uint32_t> targets;
  for (const Operand& operand : instruction.operands) {
    for (const Term& term : operand.terms) {
      if (term.kind != TermKind::label) continue;
      targets.push_back(
          static_cast<uint32_t>(instruction_index(kernel.arch, static_cast<uint32_t>(term.value))));
    }
  }
  if (const Directive* table = instruction.annotation("targets")) {
    for (const std::string& name : table->arguments) {
      if (const auto found = labels.find(Symbol(name)); found != labels.end())
        targets.push_back(found->second);
    }
  }
  return targets;
}

// Decoding the word again gives sources, listings and binaries one spelling, but would lose the labels.
Instruction in_standard_spelling(Arch arch, const Instruction& instruction, bool has_labels) {
  Instruction standard = has_labels ? instruction : decode(arch, final_word(instruction), instruction.offset);
  if (!has_labels) keep_hidden_bits(arch, standard);
  std::erase_if(standard.annotations, [](const Directive& own) { return own.name != "targets"; });
  return standard;
}

std::string key_of(Instruction instruction, DiffRules rules) {
  const auto forget_number = [&](Register& reg) {
    if (rules.ignore_registers && !reg.is_constant()) reg.number = 0;
  };
  forget_number(instruction.guard.reg);
  instruction.annotations.clear();
  for (Operand& operand : instruction.operands) {
    operand.reuse &= !rules.ignore_registers && !rules.ignore_control;
    for (Term& term : operand.terms) {
      forget_number(term.reg);
      if (term.kind == TermKind::label) term = {.kind = TermKind::label, .bracket = term.bracket};
    }
  }
  std::string key = rules.ignore_control ? "" : to_string(instruction.control);
  print_statement(key, instruction);
  std::erase_if(key, [](char c) { return c == ' ' || c == ','; });
  return key;
}

Side read_side(const KernelAnalysis& analysis, const KernelSetting& setting, DiffRules rules,
               KeyTable& table) {
  const Kernel& kernel = analysis.kernel();
  std::unordered_map<Symbol, uint32_t> labels;
  for (const Label& label : kernel.labels) labels.emplace(label.name, label.index);
  Side side{kernel};
  for (size_t index = 0, length = length_without_padding(analysis); index < length; ++index) {
    const Instruction& written = analysis[index];
    const bool has_labels = !side.targets.emplace_back(targets_of(kernel, written, labels)).empty();
    Instruction instruction = in_standard_spelling(kernel.arch, written, has_labels);
    std::string& line = side.lines.emplace_back();
    if (written.control_origin != ControlOrigin::unknown) line = to_string(written.control) + "  ";
    print_statement(line, instruction);
    std::string key = key_of(std::move(instruction), rules);
    if (const auto found = setting.relocations.find(index); found != setting.relocations.end()) {
      line += found->second;
      key += found->second;
    }
    side.keys.push_back(table.emplace(std::move(key), table.size()).first->second);
  }
  return side;
}

// Two branches are the same if their targets lie between the same pairs of matched instructions.
std::vector<Match> without_retargeted(const std::vector<Match>& matches, const Side& before,
                                      const Side& after) {
  const auto same_target = [&](uint32_t old_target, uint32_t new_target) {
    return std::ranges::lower_bound(matches, old_target, {}, &Match::before) ==
           std::ranges::lower_bound(matches, new_target, {}, &Match::after);
  };
  std::vector<Match> kept;
  for (const Match& match : matches) {
    if (std::ranges::equal(before.targets[match.before], after.targets[match.after], same_target)) {
      kept.push_back(match);
    }
  }
  return kept;
}

struct Row {
  char mark = ' ';
  Match at;  // the next instruction on each side
};

std::vector<Row> rows_of(const std::vector<Match>& matches, const Side& before, const Side& after) {
  std::vector<Row> rows;
  Match at;
  const auto catch_up = [&](size_t old_end, size_t new_end) {
    for (; at.before < old_end; ++at.before) rows.push_back({'-', at});
    for (; at.after < new_end; ++at.after) rows.push_back({'+', at});
  };
  for (const Match& match : matches) {
    catch_up(match.before, match.after);
    rows.push_back({' ', at});
    at = {at.before + 1, at.after + 1};
  }
  catch_up(before.lines.size(), after.lines.size());
  return rows;
}

std::string position_in(const Side& side, uint32_t index) {
  return index < side.lines.size() ? position_text(side.kernel.instructions[index]) : "the end";
}

void print_row(std::string& out, const Row& row, const Side& before, const Side& after) {
  const Side& side = row.mark == '-' ? before : after;
  const uint32_t index = row.mark == '-' ? row.at.before : row.at.after;
  for (const Label& label : std::ranges::equal_range(side.kernel.labels, index, {}, &Label::index)) {
    out += fmt::format("{}{}:\n", row.mark, label.name.view());
  }
  out += fmt::format("{}  {}\n", row.mark, side.lines[index]);
}

std::string size_changes(const Kernel& before, const Kernel& after) {
  std::string out;
  const auto compare = [&](std::string_view directive, const auto& old_size, const auto& new_size) {
    if (!old_size || !new_size || *old_size == *new_size) return;
    out += fmt::format("-{0} {1}\n+{0} {2}\n", directive, *old_size, *new_size);
  };
  const auto parameter_sizes = [](const Kernel& kernel) -> std::optional<std::string> {
    if (!kernel.parameters) return {};
    std::string sizes = "of sizes";
    for (const Parameter& parameter : *kernel.parameters) sizes += fmt::format(" {}", parameter.size);
    return sizes;
  };
  compare(".shared", before.shared_bytes, after.shared_bytes);
  compare(".param", parameter_sizes(before), parameter_sizes(after));
  return out;
}

}  // namespace

size_t length_without_padding(const KernelAnalysis& analysis) {
  const FlowGraph& flow = analysis.flow();
  size_t length = flow.block_of.size();
  while (length > 0 && !flow.blocks[flow.block_of[length - 1]].reachable &&
         (analysis[length - 1].mnemonic == "NOP" || analysis[length - 1].mnemonic == "BRA")) {
    --length;
  }
  return length;
}

std::string diff_kernels(const KernelAnalysis& before, const KernelAnalysis& after, DiffRules rules,
                         const KernelSetting& old_setting, const KernelSetting& new_setting) {
  for (const KernelAnalysis* side : {&before, &after}) {
    rules.ignore_control |= std::ranges::count(side->kernel().instructions, ControlOrigin::unknown,
                                               &Instruction::control_origin) > 0;
  }
  KeyTable table;
  const Side old_side = read_side(before, old_setting, rules, table);
  const Side new_side = read_side(after, new_setting, rules, table);
  const std::vector<Row> rows = rows_of(
      without_retargeted(align(old_side.keys, new_side.keys), old_side, new_side), old_side, new_side);

  std::string out = size_changes(before.kernel(), after.kernel()) +
                    setting_changes(old_setting, new_setting, rules.ignore_registers);
  size_t printed = 0;
  for (size_t changed = 0; changed < rows.size(); ++changed) {
    if (rows[changed].mark == ' ') continue;
    const size_t first = changed - std::min<size_t>(changed, rules.context);
    if (first > printed || printed == 0) {
      printed = first;
      out += fmt::format("@@ {} | {} @@\n", position_in(old_side, rows[first].at.before),
                         position_in(new_side, rows[first].at.after));
    }
    for (; printed < std::min(rows.size(), changed + rules.context + 1); ++printed) {
      print_row(out, rows[printed], old_side, new_side);
    }
  }
  return out;
}

}  // namespace warpsmith
