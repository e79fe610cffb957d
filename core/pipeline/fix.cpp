#include "core/pipeline/fix.hpp"

#include <fmt/format.h>

#include "core/analysis/banks.hpp"
#include "core/analysis/flow.hpp"
#include "core/base/cancellation.hpp"
#include "core/checks/checks.hpp"
#include "core/codec/codec.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/timing.hpp"
#include "core/program/copy.hpp"
#include "core/program/print.hpp"
#include "core/schedule/controls.hpp"
#include "core/syntax/edits.hpp"

namespace warpsmith {
namespace {

// What is wrong with a control code whatever the lines around it do to registers.
void make_legal(Arch arch, Instruction& instruction, std::string_view fault) {
  Control& control = instruction.control;
  const Traits& kind = traits(arch, instruction);
  if (!kind.allows_write_scoreboard && control.write_scoreboard != Control::no_scoreboard) {
    if (control.read_scoreboard == Control::no_scoreboard) control.read_scoreboard = control.write_scoreboard;
    control.write_scoreboard = Control::no_scoreboard;
  }
  if (fault == "illegal-dual-issue" || (control.stall == 0 && !chip(arch).dual_issue && !control.yield))
    control.stall = std::max<uint8_t>(control.stall, 1);
  control = with_stall(arch, control, control.stall);
}

struct Fault {
  size_t index = 0;
  std::string_view code;
};

// Without their words, which take more memory than the kernel if most lines have one.
std::vector<Fault> find_faults(const KernelAnalysis& analysis) {
  Diagnostics found;
  run_checks(analysis, found, Severity::warning, Author::person);
  std::vector<Fault> faults;
  for (const Diagnostic& item : found.items) {
    if (item.hazard)
      faults.push_back({instruction_index(analysis.kernel().arch, item.place.offset.value_or(0)), item.code});
  }
  return faults;
}

class Fixer {
 public:
  explicit Fixer(const KernelAnalysis& analysis)
      : original_(analysis.kernel()), fixed_(copy_of(original_)), text_(analysis.text()) {}

  KernelFix run(const std::vector<Fault>& faults) {
    std::vector<Editability> editability;
    for (const Instruction& instruction : fixed_.instructions) {
      const bool written = instruction.control_origin == ControlOrigin::written;
      editability.push_back(written ? Editability::open : Editability::kept);
    }
    for (const auto& [index, code] : faults) {
      if (index < editability.size() && editability[index] != Editability::kept)
        make_legal(fixed_.arch, fixed_.instructions[index], code);
    }
    drop_stale_reuse();
    write_edits(assign_controls(fixed_, std::move(editability), Bounds::checked));
    return std::move(result_);
  }

 private:
  void add(const TextEdits& edits, const Instruction& instruction, std::string what) {
    if (edits.empty()) return;
    result_.edits.insert(result_.edits.end(), edits.begin(), edits.end());
    result_.changes.push_back({instruction.place(), std::move(what)});
  }

  // Takes out each flag that lets a later line read a value which has been overwritten.
  void drop_stale_reuse() {
    const AccessTable accesses(fixed_);
    ReuseCache cache(fixed_.arch);
    for (uint32_t index = 0; index < fixed_.instructions.size(); ++index) {
      throw_if_cancelled();
      BankSources sources = bank_sources(fixed_, fixed_.instructions[index], accesses[index]);
      cache.issue(fixed_, index, accesses[index], sources);
      for (const BankSource& source : sources) {
        if (source.stale_by < 0) continue;
        Instruction& keeper = fixed_.instructions[source.stale_by];
        for (const Access& access : accesses[source.stale_by]) {
          if (access.write || access.reuse_slot != source.slot) continue;
          Operand& operand = keeper.operands[access.operand];
          const TextEdits edits = set_reuse(text_, operand, false);
          add(edits, keeper, "removed a reuse flag that keeps an overwritten value");
          operand.reuse &= edits.empty();
        }
      }
    }
  }

  void write_edits(const std::vector<int32_t>& former) {
    std::vector<ControlChange> changes;
    size_t first_added = 0;
    for (size_t index = 0; index < former.size(); ++index) {
      if (former[index] < 0) continue;
      const Instruction& before = original_.instructions[former[index]];
      for (; first_added < index; ++first_added) {
        const Instruction& added = fixed_.instructions[first_added];
        const std::string statement = to_string(added) + ";";
        add(insert_before(text_, original_, before, added.control, statement), before, "added " + statement);
      }
      first_added = index + 1;
      const Control control = fixed_.instructions[index].control;
      if (control == before.control) continue;
      changes.push_back({static_cast<uint32_t>(former[index]), control});
      result_.changes.push_back(
          {before.place(before.source.control),
           fmt::format("changed {} to {}", to_string(before.control, original_.notation),
                       to_string(control, original_.notation))});
    }
    const TextEdits edits = set_controls(text_, original_, changes);
    result_.edits.insert(result_.edits.end(), edits.begin(), edits.end());
    std::ranges::stable_sort(result_.edits, {}, [](const TextEdit& edit) { return edit.range.begin; });
    std::ranges::stable_sort(result_.changes, {}, [](const Note& note) { return note.place.range.begin; });
  }

  const Kernel& original_;
  Kernel fixed_;
  std::string_view text_;
  KernelFix result_;
};

}  // namespace

KernelFix fix_hazards(const KernelAnalysis& analysis) {
  const std::vector<Fault> faults = find_faults(analysis);
  return faults.empty() ? KernelFix() : Fixer(analysis).run(faults);
}

}  // namespace warpsmith
