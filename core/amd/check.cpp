#include "core/amd/check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/amd/conditions.hpp"
#include "core/amd/repair.hpp"
#include "core/amd/usage.hpp"
#include "core/amd/wait_states.hpp"
#include "core/base/strings.hpp"
#include "core/syntax/allow_comment.hpp"

namespace warpsmith::amd {
namespace {

constexpr size_t nowhere = std::string_view::npos;

void add_note(Finding& finding, FileRange place, std::string message) {
  finding.diagnostic.note({place.range}, std::move(message));
  finding.note_files.push_back(place.file);
}

std::string plural(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string_view closest_mnemonic(std::string_view word, const Chip& chip) {
  std::vector<std::string_view> names = mnemonics(chip);
  std::erase_if(names, [&](std::string_view name) {
    return name[0] != word[0] || std::abs(std::ssize(name) - std::ssize(word)) > 3;
  });
  return closest_word(word, names);
}

class Checker {
 public:
  explicit Checker(const Module& module)
      : module_(module), code_(module.code()), chip_(module.chip()), repairs_(module) {}

  Verdict run(std::string_view asked_target) {
    if (check_chip(asked_target)) {
      check_text();
      check_mnemonics();
      check_branches();
      check_waits();
      check_wait_states();
      for (const Function& function : code_.functions) check_registers(function);
      if (!code_.is_compiled) check_needless_waits();
      attach_repairs();
    }
    std::ranges::stable_sort(verdict_.findings, {},
                             [](const Finding& own) { return own.diagnostic.place.range.begin; });
    return std::move(verdict_);
  }

 private:
  // A finding that a Repair mends.
  struct Need {
    size_t finding = 0;
    uint32_t index = 0;
    Repair repair;
  };

  Finding& add(Severity severity, std::string_view code, Range range, std::string message) {
    return verdict_.findings.emplace_back(Finding{{severity, code, {range}, std::move(message)}});
  }

  bool is_allowed(std::string_view code, FileRange place) const {
    const std::string_view text = module_.files()[place.file].text;
    return std::ranges::count(allowed_codes(slice(text, line_around(text, place.range.begin))), code) > 0;
  }

  // `part` lies in the instruction. Null if the finding is waived, or repeats one from the same line.
  Finding* add_at(Severity severity, std::string_view code, uint32_t index, Range part, std::string message) {
    const Origin origin = module_.origin(index);
    last_.reset();
    if (is_allowed(code, {0, origin.shown}) || is_allowed(code, origin.statement)) return nullptr;
    const auto [known, is_new] =
        seen_.try_emplace({code, severity, origin.shown.begin}, verdict_.findings.size());
    last_ = known->second;
    if (!is_new) {
      ++verdict_.findings[known->second].repeats;
      return nullptr;
    }
    Finding& finding =
        add(severity, code, module_.is_expanded() || part.empty() ? origin.shown : part, std::move(message));
    finding.diagnostic.kernel = code_.function_of(index).name;
    const std::string_view made = code_.text(code_.instructions[index].range);
    if (module_.is_expanded() && made != slice(module_.text(), origin.shown)) finding.generated = made;
    if (origin.statement != FileRange{0, origin.shown})
      add_note(finding, origin.statement, "the instruction is written here");
    return &finding;
  }

  void need(uint32_t index, const Repair& repair) {
    if (!last_) return;
    verdict_.findings[*last_].diagnostic.hazard = true;
    needs_.push_back({*last_, index, repair});
  }

  bool check_chip(std::string_view asked) {
    const Range named = module_.written().target_range;
    if (find_chip(module_.target()) == nullptr) {
      add(Severity::error, "no-arch", named,
          fmt::format("{} is not supported, so nothing is checked; AMD's chips from gfx900 to gfx1201 are",
                      module_.target()));
      return false;
    }
    if (!asked.empty() && find_chip(asked) != &chip_)
      add(Severity::error, "no-arch", named, fmt::format("this file is for {}, not {}", chip_.name, asked));
    if (module_.chip_origin() == ChipOrigin::inferred && !code_.instructions.empty()) {
      add(Severity::hint, "inferred-arch", module_.origin(0).shown,
          fmt::format("nothing names the chip, so this is checked as {}; name it with .amdgcn_target, --arch "
                      "or in warpsmith.json",
                      chip_.name));
    }
    return true;
  }

  void check_text() {
    std::ranges::move(findings_of(module_.assembler_errors()), std::back_inserter(verdict_.findings));
    for (const Range target : module_.written().foreign)
      add(Severity::warning, "partly-checked", target,
          fmt::format("this part is not for {}, so it is not checked", chip_.name));
    if (!module_.is_expanded()) {
      for (const Range line : code_.unreadable)
        add(Severity::error, "syntax", line, "this is no instruction, label or directive");
    }
    if (!module_.is_expanded() && !code_.unexpanded.empty() &&
        !is_allowed("partly-checked", {0, code_.unexpanded[0]})) {
      add(Severity::warning, "partly-checked", code_.unexpanded[0],
          fmt::format("{} with macros, conditions, includes or branches to numbers, from here on, and "
                      "hazards across them are "
                      "not checked: {}",
                      plural(code_.unexpanded.size(), "line"),
                      module_.obstacle().empty() ? "they need LLVM's assembler" : module_.obstacle()));
      return;
    }
    std::vector<uint32_t> unknown;
    for (uint32_t index = 0; index < code_.instructions.size(); ++index) {
      const Instruction& own = code_.instructions[index];
      if (!own.is_exact || std::ranges::binary_search(code_.raw, own.range.begin, {}, &Range::begin))
        unknown.push_back(index);
    }
    if (unknown.empty()) return;
    add_at(Severity::warning, "partly-checked", unknown[0], {},
           fmt::format("{}, from here on, cannot be checked: raw words, or operands whose value is unknown",
                       plural(unknown.size(), "line")));
  }

  void check_mnemonics() {
    // The assembler has judged an expansion, and may be newer than our table.
    const Severity severity = module_.is_expanded() ? Severity::warning : Severity::error;
    const bool is_sure = module_.is_expanded() || code_.unexpanded.empty();
    constexpr int most_guesses = 5;
    int guesses = 0;
    for (uint32_t index = 0; index < code_.instructions.size(); ++index) {
      const Instruction& own = code_.instructions[index];
      if (own.mnemonic.empty() || own.opcode.is_on(chip_) || (!is_sure && !own.opcode.name.empty())) continue;
      const std::string_view word = code_.text(own.mnemonic);
      const std::string_view likely =
          own.opcode.name.empty() && ++guesses <= most_guesses ? closest_mnemonic(word, chip_) : "";
      Finding* finding =
          add_at(severity, "unknown-instruction", index, own.mnemonic,
                 fmt::format("{} has no instruction '{}'{}", chip_.name, word.substr(0, 80),
                             likely.empty() ? "" : fmt::format("; did you mean '{}'?", likely)));
      if (finding != nullptr && !likely.empty() && !module_.is_expanded())
        finding->diagnostic.fix(fmt::format("Write {}", likely), {{own.mnemonic, std::string(likely)}});
    }
  }

  void check_branches() {
    if (!module_.is_expanded() && !code_.unexpanded.empty()) return;
    std::set<std::string_view> defined;
    for (const Definition& own : code_.definitions) defined.insert(own.name);
    for (const uint32_t index : module_.flow().lost_branches) {
      const std::string_view label = code_.instructions[index].target;
      // An excerpt branches to what it does not show.
      if (label.empty() || code_.function_of(index).descriptor == nullptr) continue;
      if (!defined.contains(label))
        add_at(Severity::error, "undefined-label", index, {}, fmt::format("there is no label '{}'", label));
    }
  }

  // Compilers wait on every path, but an author knows which cannot be taken.
  void check_waits() {
    std::vector<MissingWait> found = module_.counters().missing();
    if (!found.empty() && !code_.is_compiled)
      found = CounterAnalysis(code_, split_by_conditions(code_, module_.flow()), chip_).missing();
    for (const MissingWait& missing : found) report(missing);
  }

  void report(const MissingWait& missing) {
    const Pending& cause = missing.cause;
    const std::string wait = fmt::format("{}", fmt::join(wait_instructions(chip_, missing.needed), " and "));
    const bool is_callers = cause.index == from_caller;
    const std::string source = is_callers
                                   ? "a load of the caller"
                                   : fmt::format("{} on {}", code_.instructions[cause.index].opcode.name,
                                                 module_.line_name(cause.index));
    std::string message = fmt::format("the function returns before {} is awaited", source);
    if (missing.access != nullptr) {
      Registers shared = missing.access->registers;
      if (!is_callers)
        shared = {shared.file, std::max(shared.begin, cause.registers.begin),
                  std::min(shared.end, cause.registers.end)};
      message = fmt::format("{} is {} before {} is awaited", to_string(shared),
                            missing.access->reads ? "read" : "overwritten", source);
    }
    // An author may have a calling convention of their own.
    const Severity severity =
        (is_callers || missing.access == nullptr) && !code_.is_compiled ? Severity::warning : Severity::error;
    Finding* finding = add_at(severity, "missing-waitcnt", missing.index,
                              missing.access == nullptr ? Range{} : missing.access->range,
                              fmt::format("{}; it needs {}", message, wait));
    if (finding != nullptr && !is_callers) {
      add_note(*finding, module_.origin(cause.index).statement,
               missing.is_out_of_order ? "the load, whose counter is out of order, so that only 0 will do"
                                       : "the load");
    }
    need(missing.index, {missing.needed});
  }

  void check_wait_states() {
    const std::string& target = module_.target();
    const bool is_on = target.find("xnack+") != nowhere || target.find("+xnack") != nowhere;
    // A file that names its chip and not XNACK claims to run with it too. Compilers from before the
    // descriptor had kernarg_size meant without.
    const bool is_off =
        target.find("xnack-") != nowhere || std::ranges::any_of(code_.functions, [&](const Function& own) {
          return own.declared("reserve_xnack_mask") == 0 || (code_.is_compiled && own.descriptor != nullptr &&
                                                             !own.descriptor->contains("kernarg_size"));
        });
    const bool may_be_on = is_on || (module_.chip_origin() == ChipOrigin::file && !is_off);
    const std::vector<Shortfall> found = find_shortfalls(code_, module_.flow(), chip_, may_be_on);
    // What is only likely to matter gets one warning for each rule in a function, whose fix mends them all.
    const auto group_of = [&](const Shortfall& own) {
      return std::pair(&code_.function_of(own.index), own.what);
    };
    const auto is_grouped = [&](const Shortfall& own) {
      return own.is_disputed || (own.is_replay && !is_on && !code_.is_compiled);
    };
    std::map<std::pair<const Function*, std::string_view>, std::pair<size_t, std::optional<size_t>>> groups;
    for (const Shortfall& own : found) groups[group_of(own)].first += is_grouped(own) ? 1 : 0;
    for (const Shortfall& own : found) {
      auto& [count, first] = groups[group_of(own)];
      if (!is_grouped(own)) {
        report(own, code_.is_compiled && own.is_doubtful ? Severity::warning : Severity::error,
               code_.is_compiled && own.is_doubtful ? "; LLVM overlooks this itself" : "");
      } else if (!first) {
        report(own, Severity::warning,
               fmt::format("{}{}", own.is_disputed ? "; LLVM keeps this rule, but it may not be needed" : "",
                           count > 1 ? fmt::format(" ({} places in this kernel)", count) : ""));
        first = last_;
      } else {
        last_ = first;
      }
      need(own.index, {{}, own.cure.empty() ? own.needed - own.present : 0, own.cure});
    }
  }

  void report(const Shortfall& own, Severity severity, std::string_view remark) {
    Finding* finding = add_at(
        severity, "missing-wait-states", own.index, own.access == nullptr ? Range{} : own.access->range,
        fmt::format("{}{}: that needs {} after {}, and has {}{}", own.is_replay ? "with XNACK, " : "",
                    own.what, plural(own.needed, !own.cure.empty() ? "VALU instruction" : "wait state"),
                    module_.line_name(own.first), own.present, remark));
    if (finding != nullptr)
      add_note(*finding, module_.origin(own.first).statement, "the wait states count from here");
  }

  void check_registers(const Function& function) {
    // What an unexpanded file declares may depend on its conditions.
    const bool is_sure = module_.is_expanded() || code_.unexpanded.empty();
    for (const File file : {File::vector, File::accumulator, File::scalar}) {
      const int used = used_registers(code_, function, file);
      const int most = file == File::scalar                                         ? chip_.sgprs()
                       : file == File::accumulator && chip_.agprs == AgprFile::none ? 0
                                                                                    : 256;
      const std::optional<Allowance> allowed =
          allowance(code_, function, file, chip_, module_.is_wave64(function));
      if (!is_sure || (used <= most && (!allowed || used <= allowed->declared))) continue;
      const int limit = used > most                 ? most
                        : used > allowed->allocated ? allowed->allocated
                                                    : allowed->declared;
      const auto [index, access] = first_past(function, file, limit);
      const std::string name = to_string(access->registers);
      if (used > most) {
        add_at(Severity::error, "too-many-registers", index, access->range,
               fmt::format("{} has no {}", chip_.name, name));
      } else {
        report_undeclared(function, *allowed, used, index, *access);
      }
    }
  }

  std::pair<uint32_t, const Access*> first_past(const Function& function, File file, int count) const {
    for (uint32_t index = function.begin;; ++index) {
      for (const Access& access : code_.instructions[index].accesses) {
        if (access.registers.file == file && access.registers.last() >= count &&
            access.registers.first() < first_named_sgpr)
          return {index, &access};
      }
    }
  }

  void report_undeclared(const Function& function, const Allowance& allowed, int used, uint32_t index,
                         const Access& access) {
    const bool is_covered = used <= allowed.allocated;
    const Setting& setting = function.descriptor->at(allowed.setting);
    Finding* finding =
        add_at(is_covered ? Severity::warning : Severity::error, "undeclared-register", index, access.range,
               fmt::format("{} is beyond the {} that .amdhsa_{} gives this kernel; it uses {}{}",
                           to_string(access.registers), allowed.declared, allowed.setting, used,
                           is_covered ? ", which works only because the hardware allocates more" : ""));
    if (finding == nullptr) return;
    finding->diagnostic.hazard = true;
    if (module_.is_expanded()) return;
    add_note(*finding, {0, setting.range}, "declared here");
    if (!evaluate(code_.text(setting.range), {})) return;
    std::vector<TextEdit> edits = declaration_edits(function, allowed.setting == "next_free_sgpr");
    if (edits.empty()) return;
    if (!is_covered) verdict_.repairs.insert(verdict_.repairs.end(), edits.begin(), edits.end());
    finding->diagnostic.fix("Declare the registers that the kernel uses", std::move(edits));
  }

  // The AGPRs of a unified file move up with the VGPRs.
  std::vector<TextEdit> declaration_edits(const Function& function, bool of_sgprs) const {
    std::vector<TextEdit> edits;
    bool is_possible = true;
    const auto raise = [&](std::string_view name, int count) {
      const std::optional<int> declared = function.declared(name);
      if (declared && *declared >= count) return;
      is_possible &= declared && evaluate(code_.text(function.descriptor->at(name).range), {});
      if (is_possible) edits.push_back({function.descriptor->at(name).range, std::to_string(count)});
    };
    const int vgprs = used_registers(code_, function, File::vector);
    const int agprs = used_registers(code_, function, File::accumulator);
    if (of_sgprs) {
      raise("next_free_sgpr", used_registers(code_, function, File::scalar));
    } else if (const std::optional<int> offset = function.declared("accum_offset"); offset && agprs > 0) {
      const int first_agpr = std::max(*offset, (vgprs + 3) / 4 * 4);
      raise("next_free_vgpr", first_agpr + agprs);
      raise("accum_offset", first_agpr);
    } else {
      raise("next_free_vgpr", std::max(vgprs, agprs));
    }
    return is_possible ? edits : std::vector<TextEdit>();
  }

  void check_needless_waits() {
    const auto jumps_anywhere = [&](const Instruction& own) {
      return own.is(Trait::indirect) && own.target.empty();
    };
    const bool has_computed_jumps = std::ranges::any_of(code_.functions, [&](const Function& own) {
      return !own.is_callable && std::any_of(code_.instructions.begin() + own.begin,
                                             code_.instructions.begin() + own.end, jumps_anywhere);
    });
    if (has_computed_jumps || !module_.flow().lost_branches.empty() ||
        (!module_.is_expanded() && !code_.unexpanded.empty()))
      return;
    if (module_.counters().needless().empty()) return;
    const std::vector<bool> is_wait_state = needed_as_wait_states();
    // A line that is repeated must be needless each time.
    std::map<uint32_t, int> needed_copies;
    for (uint32_t index = 0; index < code_.instructions.size(); ++index) {
      if (code_.instructions[index].is(Trait::wait)) ++needed_copies[module_.origin(index).shown.begin];
    }
    for (const uint32_t index : module_.counters().needless()) {
      const Origin origin = module_.origin(index);
      if (--needed_copies[origin.shown.begin] > 0 || origin.statement != FileRange{0, origin.shown}) continue;
      if (is_wait_state[index]) continue;
      if (Finding* finding = add_at(Severity::hint, "needless-waitcnt", index, {},
                                    "nothing that this waits for can be pending here"))
        finding->diagnostic.fix("Remove the wait", repairs_.removal(origin.shown));
    }
  }

  // By instruction: whether it lies between two that would be too close without the needless waits.
  std::vector<bool> needed_as_wait_states() const {
    constexpr uint32_t reach = 20;
    std::vector<bool> needed(code_.instructions.size() + reach);
    for (const Shortfall& own :
         find_shortfalls(code_, module_.flow(), chip_, false, module_.counters().needless())) {
      const bool is_straight = own.first < own.index && own.index - own.first <= reach;
      std::fill(needed.begin() + own.first, needed.begin() + (is_straight ? own.index : own.first + reach),
                true);
      if (!is_straight)
        std::fill(needed.begin() + own.index - std::min(own.index, reach), needed.begin() + own.index, true);
    }
    return needed;
  }

  // The copies of a macro share their edit, which must serve them all.
  void attach_repairs() {
    std::map<uint32_t, Need> of_errors;
    std::map<size_t, std::map<uint32_t, Need>> by_finding;
    for (const Need& own : needs_) {
      const std::optional<Range> place = repairs_.place(own.index);
      if (!place) continue;
      by_finding[own.finding].try_emplace(place->begin, own).first->second.repair.include(own.repair);
      if (verdict_.findings[own.finding].diagnostic.severity == Severity::error)
        of_errors.try_emplace(place->begin, own).first->second.repair.include(own.repair);
    }
    for (const auto& [finding, places] : by_finding) {
      const std::vector<std::string> lines = places.begin()->second.repair.instructions(chip_);
      verdict_.findings[finding].diagnostic.fix(
          places.size() > 1 ? fmt::format("Add what is missing in {} places", places.size())
                            : fmt::format("Add {}", fmt::join(lines, " and ")),
          edits_for(places, {}));
    }
    verdict_.repairs = edits_for(of_errors, std::move(verdict_.repairs));
  }

  std::vector<TextEdit> edits_for(const std::map<uint32_t, Need>& places, std::vector<TextEdit> edits) const {
    for (const auto& [offset, own] : places)
      std::ranges::move(repairs_.edits(own.index, own.repair), std::back_inserter(edits));
    // Two may remove one s_clause, or raise one declaration.
    std::set<std::pair<uint32_t, uint32_t>> replaced;
    std::erase_if(edits, [&](const TextEdit& edit) {
      return !replaced.emplace(edit.range.begin, edit.range.end).second;
    });
    return edits;
  }

  const Module& module_;
  const Listing& code_;
  const Chip& chip_;
  Repairs repairs_;
  Verdict verdict_;
  std::map<std::tuple<std::string_view, Severity, uint32_t>, size_t> seen_;  // the findings, by code and line
  std::optional<size_t> last_;  // the finding that add_at() made or repeated
  std::vector<Need> needs_;
};

}  // namespace

Verdict check(const Module& module, std::string_view asked_target) {
  return Checker(module).run(asked_target);
}

std::vector<Finding> findings_of(const std::vector<AssemblerError>& errors) {
  std::vector<Finding> findings;
  for (const AssemblerError& own : errors) {
    Finding& finding =
        findings.emplace_back(Finding{{Severity::error, "assembler-error", {own.shown}, own.message}});
    if (!own.place.range.empty() && own.place != FileRange{0, own.shown})
      add_note(finding, own.place, "the error is here");
  }
  return findings;
}

}  // namespace warpsmith::amd
