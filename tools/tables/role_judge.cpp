#include "tools/tables/role_judge.hpp"

#include <fmt/format.h>

#include <set>

#include "core/codec/accesses.hpp"
#include "core/codec/codec.hpp"
#include "core/program/print.hpp"
#include "tools/tables/life_ranges.hpp"
#include "tools/tables/role_rules.hpp"

namespace warpsmith::learn {
namespace {

uint64_t kind_of(const Instruction& instruction) {
  uint64_t kind = std::hash<const Form*>{}(instruction.form);
  const auto add = [&](uint64_t part) { kind = kind * 1000003 + part; };
  for (const Symbol modifier : instruction.modifiers) add(modifier.id());
  for (const Operand& operand : instruction.operands) {
    add(operand.suffix.id());
    for (const Term& term : operand.terms) {
      if (term.kind == TermKind::reg) add(term.reg.is_constant() ? 1 : 0);
      if (term.kind == TermKind::name) add(term.name.id());
      if (term.kind == TermKind::integer && !operand.is_address()) add(std::min<uint64_t>(term.value, 16));
    }
  }
  return kind;
}

// nvdisasm follows no operand that starts outside these uniform registers.
bool is_followed(const Access& access) {
  return access.first.file != RegisterFile::uniform ||
         (access.first.number >= 4 && access.first.number + access.count <= 63);
}

Usage usage_of(const Accesses& all) {
  Usage usage;
  for (const Access& access : all) {
    if (access.first.file == RegisterFile::carry) continue;
    auto& set = (access.write ? usage.writes : usage.reads)[static_cast<size_t>(access.first.file)];
    for (int part = 0; part < access.count; ++part) set[access.first.number + part] = true;
  }
  return usage;
}

// nvdisasm ignores the mask by which P2R and R2P name predicates, and marks the source predicate of a load as
// written too. It is no judge of the operands that have a rule.
Usage comparable(Arch arch, Usage usage, const Instruction& instruction) {
  for (const Site site : ruled_sites(arch, *instruction.form)) {
    const Register reg = instruction.operands[site.operand].terms[0].reg;
    const auto file = static_cast<size_t>(reg.file);
    for (int number = reg.number; number < std::min<int>(reg.number + 4, Register::constant); ++number)
      usage.reads[file][number] = usage.writes[file][number] = false;
  }
  const bool masked = is_one_of(instruction.mnemonic, "P2R R2P UP2UR UR2UP");
  for (const RegisterFile file : {RegisterFile::predicate, RegisterFile::uniform_predicate}) {
    auto& reads = usage.reads[static_cast<size_t>(file)];
    auto& writes = usage.writes[static_cast<size_t>(file)];
    if (masked) reads = writes = {};
    if (is_one_of(instruction.mnemonic, "LD LDG LDGSTS")) writes &= ~reads;
  }
  return usage;
}

std::string only_in(const RegisterSet& set, const RegisterSet& other) {
  std::string names;
  for (size_t file = 0; file < set.size(); ++file) {
    for (size_t number = 0; number < Register::constant; ++number) {
      if (set[file][number] && !other[file][number])
        names += " " + Register{static_cast<RegisterFile>(file), static_cast<uint8_t>(number)}.name();
    }
  }
  return names;
}

}  // namespace

RoleVerdict judge_roles(Nvdisasm nvdisasm, const std::vector<Word>& words) {
  std::set<uint64_t> kinds;
  std::vector<Word> candidates, asked;
  for (Word word : words) {
    const Instruction instruction = decode(nvdisasm.arch(), word, 0);
    const Form* form = instruction.form;
    if (form == nullptr || transfers_control(instruction.mnemonic)) continue;
    if (!std::ranges::all_of(accesses(instruction), is_followed)) continue;
    if (kinds.insert(kind_of(instruction)).second) candidates.push_back(unguarded(*form, word) & ~reuse_bits);
  }
  const std::vector<Printed> printed = nvdisasm.print(candidates);
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (!printed[i].text.empty()) asked.push_back(candidates[i]);
  }
  RoleVerdict verdict{.words = asked.size()};
  const std::vector<Usage> usages = print_usage(nvdisasm, asked);
  for (size_t i = 0; i < asked.size(); ++i) {
    const Instruction instruction = decode(nvdisasm.arch(), asked[i], 0);
    const Usage ours = comparable(nvdisasm.arch(), usage_of(accesses(instruction)), instruction);
    const Usage theirs = comparable(nvdisasm.arch(), usages[i], instruction);
    bool alike = true;
    const auto note = [&](std::string_view kind, const std::string& names) {
      if (names.empty()) return;
      alike = false;
      verdict.faults.emplace(fmt::format("{} {}", instruction.mnemonic.view(), kind),
                             fmt::format("{:x} {}:{}", asked[i], to_string(instruction), names));
    };
    note("reads more", only_in(theirs.reads, ours.reads));
    note("reads less", only_in(ours.reads, theirs.reads));
    note("writes more", only_in(theirs.writes, ours.writes));
    note("writes less", only_in(ours.writes, theirs.writes));
    verdict.alike += alike ? 1 : 0;
  }
  return verdict;
}

}  // namespace warpsmith::learn
